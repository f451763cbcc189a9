"""Puzzles: generated, or read from the files that users have. Nothing here imports PyTorch."""

from ravenstream.data.generating import generate, generate_into
from ravenstream.data.loading import load, read_puzzle
from ravenstream.data.panels import as_panels
from ravenstream.data.puzzles import Puzzles
from ravenstream.data.splits import SPLITS

__all__ = ["SPLITS", "Puzzles", "as_panels", "generate", "generate_into", "load", "read_puzzle"]
