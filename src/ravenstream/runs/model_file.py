"""A run's trained network as a file, and back into an engine."""

import copy
from dataclasses import replace
from pathlib import Path
from typing import Any

from torch import nn

from ravenstream.config import format_1
from ravenstream.config.provenance import Provenance
from ravenstream.config.settings import resolve
from ravenstream.config.stored import (
    config_with_named_code,
    from_json,
    read_record,
    refuse_other_code,
)
from ravenstream.engine.engine import Engine
from ravenstream.errors import InputError
from ravenstream.models.authors_checkpoint import read_authors_weights
from ravenstream.runs.assembly import build_engine
from ravenstream.runs.folder import MODEL, RunFolder
from ravenstream.runs.state_file import Tensors, read_tensors, write_tensors


def write_model(path: Path, engine: Engine, provenance: Provenance) -> None:
    weights = engine.evaluated_model.state_dict()
    write_tensors(path, "model", weights, provenance.only("model").as_json())


def module_of(engine: Engine) -> nn.Module:
    """A copy of the evaluated network, in eval mode, that is the caller's to change or train."""
    with engine.running(traceless=True):
        return copy.deepcopy(engine.evaluated_model).eval().requires_grad_()


def weights_and_record(path: Path) -> tuple[Tensors, Provenance]:
    if path.suffix != ".safetensors":
        return read_authors_weights(path), format_1.provenance({"model": "rel-base"}, {})
    weights, description, version = read_tensors(path, "model")
    if version > 1:
        return weights, from_json(description).only("model")
    # Format 1 has the name alone, and left the digest to the run's record.
    run = read_record(path.parent) if path.name == MODEL else None
    sources = {"model": run.sources["model"]} if run else {}
    return weights, format_1.provenance({"model": description["model"]}, sources)


def read_model(path: Path, model: Any = None, **hardware: Any) -> Engine:
    """`model` names the code of a plug-in that this user has not run before."""
    if not path.exists():
        raise InputError(f"There is no model at {path}. Give a run folder or a .pth file.")
    if path.is_dir() and not (path := path / MODEL).exists():
        remedy = f"Have it written with: ravenstream run {path.parent}"
        is_run = RunFolder(path.parent).status != "to do"
        raise InputError(f"{path.parent} has no {MODEL}. {remedy if is_run else 'Check the path.'}")
    weights, record = weights_and_record(path)
    config = config_with_named_code(record, {"model": model})
    settings = resolve(replace(config, recipe="paper", compile="off", **hardware))
    refuse_other_code(settings, record, path)
    engine = build_engine(settings)
    engine.backend = replace(engine.backend, threads=None)
    try:
        engine.model.load_state_dict(weights)
    except RuntimeError as error:
        raise InputError(
            f"The weights in {path} do not fit the model {settings.model.name}. Restore its code "
            "as it was."
        ) from error
    return engine


def stored_module(folder: Path) -> nn.Module:
    return module_of(read_model(folder, device="cpu"))
