"""One puzzle's pixels as one Zstandard frame, with a checksum."""

import threading

import numpy as np
import zstandard

from ravenstream.data.panels import PUZZLE_SHAPE
from ravenstream.raven.symbols import Grey


class _Codec(threading.local):
    """Contexts are slow to make and unsafe to share, so each thread keeps its own."""

    def __init__(self) -> None:
        self.compressor = zstandard.ZstdCompressor(level=1, write_checksum=True)
        self.decompressor = zstandard.ZstdDecompressor()


_codec = _Codec()


def pack(panels: Grey) -> bytes:
    """Compress a uint8 (16,80,80) puzzle."""
    if panels.shape != PUZZLE_SHAPE or panels.dtype != np.uint8:
        raise ValueError(f"Expected uint8 {PUZZLE_SHAPE}, not {panels.dtype} {panels.shape}.")
    # The copy frees the worst-case buffer that the compressor leaves behind its result.
    return bytes(memoryview(_codec.compressor.compress(np.ascontiguousarray(panels).data)))


def unpack(blob: bytes, out: Grey | None = None) -> Grey:
    """The puzzle that `pack` was given, in a fresh array or in the contiguous `out`."""
    out = np.empty(PUZZLE_SHAPE, np.uint8) if out is None else out
    if zstandard.frame_content_size(blob) != out.size:
        raise zstandard.ZstdError("the frame does not hold one puzzle")
    out.data.cast("B")[:] = _codec.decompressor.decompress(blob)
    return out
