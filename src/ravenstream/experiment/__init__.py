"""Configuration, the stream, one run and its folder, and sweeps."""
