"""Nested state as one safetensors file: tensors by number, and their arrangement as JSON."""

import hashlib
import json
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save

from ravenstream.errors import InputError
from ravenstream.files import write_whole
from ravenstream.runs import format_1

FORMAT = 2

Tensors = dict[str, torch.Tensor]


def _checksum(tensors: Tensors, description: str) -> str:
    digest = hashlib.sha256(description.encode())
    for name in sorted(tensors):
        digest.update(tensors[name].reshape(-1).view(torch.uint8).numpy().data)
    return digest.hexdigest()


def write_tensors(path: Path, kind: str, tensors: Tensors, description: Any) -> None:
    tensors = {
        name: t.detach().cpu().clone(memory_format=torch.contiguous_format)
        for name, t in tensors.items()
    }
    text = json.dumps(description)
    metadata = {"kind": kind, "description": text, "checksum": _checksum(tensors, text)}
    # Other libraries read "format" as the name of a framework.
    write_whole(path, save(tensors, metadata | {"format": "pt", "version": str(FORMAT)}))


def read_tensors(path: Path, kind: str) -> tuple[Tensors, Any, int]:
    """The tensors, the description and the file's version."""

    def damaged(cause: object) -> InputError:
        return InputError(f"{path} is damaged: {cause}. Restore it from a copy, or delete it.")

    if not path.is_file():
        raise InputError(f"There is no {kind} at {path}. Check the path.")
    try:
        with safe_open(path, "pt") as file:
            metadata, names = file.metadata() or {}, file.keys()
            # Copies, as Windows cannot replace a file that is still mapped.
            tensors = {name: file.get_tensor(name).clone() for name in names}
        if metadata.get("kind") != kind:
            raise InputError(f"{path} is not a ravenstream {kind}. Check the path.")
        if int(metadata["version"]) > FORMAT:
            raise InputError(f"{path} was written by a newer ravenstream. Upgrade to read it.")
        if _checksum(tensors, metadata["description"]) != metadata["checksum"]:
            raise damaged("its checksum is wrong")
        return tensors, json.loads(metadata["description"]), int(metadata["version"])
    except InputError:
        raise
    except (SafetensorError, KeyError, ValueError) as error:
        raise damaged(error) from error


def _encode(value: Any, tensors: Tensors) -> Any:
    if isinstance(value, torch.Tensor):
        tensors[name := str(len(tensors))] = value
        return {"tensor": name}
    if isinstance(value, dict):
        return {"dict": [[key, _encode(item, tensors)] for key, item in value.items()]}
    return [_encode(item, tensors) for item in value] if isinstance(value, list | tuple) else value


def _decode(value: Any, tensors: Tensors) -> Any:
    if isinstance(value, dict):
        if "tensor" in value:
            return tensors[value["tensor"]]
        return {key: _decode(item, tensors) for key, item in value["dict"]}
    return [_decode(item, tensors) for item in value] if isinstance(value, list) else value


def write_state(path: Path, kind: str, state: Any) -> None:
    """`state` is made of dicts, lists, tensors and JSON values."""
    tensors: Tensors = {}
    write_tensors(path, kind, tensors, _encode(state, tensors))


def read_state(path: Path, kind: str) -> Any:
    tensors, arrangement, version = read_tensors(path, kind)
    state = _decode(arrangement, tensors)
    return format_1.upgraded(state) if version == 1 else state
