"""Reads the Rel-Base `.pth` files that Hayes and Kanan publish, running none of their contents."""

from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ravenstream.errors import InputError
from ravenstream.models.rel_base import RelBase

# Their files hold one NumPy scalar, the test accuracy. Nothing else may be unpickled.
_SCALAR = np.float64().__reduce__()[0]
_ALLOWED: list[Any] = [
    _SCALAR,
    (_SCALAR, "numpy.core.multiarray.scalar"),
    np.dtype,
    np.dtypes.Float64DType,
]
_THEIR_NAMES = {"panel.": "obj_enc.", "sequence.": "seq_enc.", "head.": "linear."}


def _their_key(key: str) -> str:
    for ours, theirs in _THEIR_NAMES.items():
        key = key.replace(ours, theirs)
    for block in "01":
        key = key.replace(f"blocks.{block}.", f"conv.{block}.block.")
    return f"rel_enc.{key}"


def read_authors_weights(path: Path) -> dict[str, Tensor]:
    """The file's weights under the names and shapes of `RelBase`."""
    with torch.device("meta"):
        layout = RelBase().state_dict()
    try:
        with torch.serialization.safe_globals(_ALLOWED):
            theirs = torch.load(path, map_location="cpu", weights_only=True)["state_dict"]
        return {key: theirs[_their_key(key)].reshape(like.shape) for key, like in layout.items()}
    except Exception as error:
        raise InputError(
            f"{path} is damaged, or is not one of the authors' Rel-Base checkpoints "
            f"({type(error).__name__}). Fetch it again, or give a run folder."
        ) from error
