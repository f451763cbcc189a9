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

FORMAT = 1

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


def read_tensors(path: Path, kind: str) -> tuple[Tensors, Any]:
    def damaged(cause: object) -> InputError:
        return InputError(f"{path} is damaged: {cause}. Restore it from a copy, or delete it.")

    if not path.is_file():
        raise InputError(f"There is no {kind} at {path}. Check the path.")
    try:
        with safe_open(path, "pt") as file:
            metadata, names = file.metadata() or {}, file.keys()
            tensors = {name: file.get_tensor(name) for name in names}
        if metadata.get("kind") != kind:
            raise InputError(f"{path} is not a ravenstream {kind}. Check the path.")
        if int(metadata["version"]) > FORMAT:
            raise InputError(f"{path} was written by a newer ravenstream. Upgrade to read it.")
        if _checksum(tensors, metadata["description"]) != metadata["checksum"]:
            raise damaged("its checksum is wrong")
        return tensors, json.loads(metadata["description"])
    except InputError:
        raise
    except (SafetensorError, KeyError, ValueError) as error:
        raise damaged(error) from error


def write_state(path: Path, kind: str, state: Any) -> None:
    """`state` is made of dicts, lists, tensors and JSON values."""
    tensors: Tensors = {}

    def encode(value: Any) -> Any:
        if isinstance(value, torch.Tensor):
            tensors[name := str(len(tensors))] = value
            return {"tensor": name}
        if isinstance(value, dict):
            return {"dict": [[key, encode(item)] for key, item in value.items()]}
        return [encode(item) for item in value] if isinstance(value, list | tuple) else value

    write_tensors(path, kind, tensors, encode(state))


def read_state(path: Path, kind: str) -> Any:
    tensors, arrangement = read_tensors(path, kind)

    def decode(value: Any) -> Any:
        if isinstance(value, dict):
            if "tensor" in value:
                return tensors[value["tensor"]].clone()
            return {key: decode(item) for key, item in value["dict"]}
        return [decode(item) for item in value] if isinstance(value, list) else value

    return decode(arrangement)
