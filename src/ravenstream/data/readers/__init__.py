"""A reader for each form in which users have puzzles."""
