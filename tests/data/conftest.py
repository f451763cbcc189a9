import io

import numpy as np
import pytest
from PIL import Image

from ravenstream.data import generate
from ravenstream.raven.drawing import draw


@pytest.fixture(scope="session")
def small():
    return generate(10)


@pytest.fixture
def save():
    """Write one puzzle's file, flat grey unless told otherwise. None leaves a key out."""

    def write(path, grey=200, **arrays):
        arrays = {"image": np.full((16, 80, 80), grey, np.uint8), "target": 3, **arrays}
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("wb") as file:
            np.savez_compressed(file, **{k: v for k, v in arrays.items() if v is not None})
        return path

    return write


@pytest.fixture(scope="session")
def encode():
    """An array or a Pillow image as the bytes of a picture file."""

    def as_bytes(picture, format="PNG", **options):
        image = picture if isinstance(picture, Image.Image) else Image.fromarray(picture)
        image.save(file := io.BytesIO(), format, **options)
        return file.getvalue()

    return as_bytes


@pytest.fixture(scope="session")
def drawn():
    """Ten puzzles, six for training, two for validation and two for testing, and their 160×160."""
    puzzles = generate(10, tasks=["d9"])
    return puzzles, np.array([draw(one.task, one.entities) for one in puzzles.symbols()])


@pytest.fixture
def unwarned(monkeypatch):
    """As in a new process, in which no conversion has been warned of."""
    monkeypatch.setattr("ravenstream.data.panels._warned", set())


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("RAVENSTREAM_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"
