"""The code behind a part: how it is loaded, told from other versions of itself, and trusted."""
