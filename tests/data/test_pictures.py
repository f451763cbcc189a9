"""Puzzles as folders of pictures."""

import random
import shutil
import struct
import tarfile
import zlib

import numpy as np
import pytest
from PIL import Image

from ravenstream.data import as_panels, load, read_puzzle
from ravenstream.data.audit import audit
from ravenstream.data.readers.picture_names import in_puzzle_order, named_candidate
from ravenstream.errors import InputError

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning", "ignore:Image size")


def series(pattern, labels):
    return [pattern.format(label) for label in labels]


LETTERS = "ABCDEFGH"
Q = series("q{}", range(9))


@pytest.mark.parametrize(
    ("matrix", "candidates"),
    [
        (series("{}", range(8)), series("{}", range(8, 16))),
        (series("{}", range(1, 9)), series("{}", range(10, 18))),
        (series("IMG_{:04}", range(10, 50, 5)), series("IMG_{:04}", range(50, 90, 5))),
        (series("{}", LETTERS), series("{}", "ijklmnop")),
        (Q, series("{}", LETTERS)),
        (Q[:8], series("{}", range(1, 9))),
        (Q[1:], series("a{}", range(1, 9))),
        (series("{}", LETTERS), series("{}", range(1, 9))),
        (series("{}", range(9)), series("{}", LETTERS)),
        (series("set3_{}_small", LETTERS), series("set3_{}_small", range(1, 9))),
        (series("context_{}", range(8)), series("answer_{}", range(8))),
        (series("{}", range(8)), series("Choice {}", LETTERS)),
        ([f"r{r}c{c}" for r in "123" for c in "123"], series("option{}", range(8))),
    ],
)
def test_accepted_namings(matrix, candidates):
    assert in_puzzle_order(*sorted(matrix + candidates)[::-1]) == (*matrix[:8], *candidates)


@pytest.mark.parametrize(
    ("stems", "cause"),
    [
        (series("{}", range(15)), "15 pictures"),
        (series("{}", range(17)), "do not say which"),
        ([*series("{}", range(16)), "sheet"], "do not say which"),
        (series("a{}", range(8)) + series("b{}", range(8)), "do not say which"),
        (series("c{}", range(8)) + series("{}", range(8)), "do not say which"),
        (Q + series("{}", LETTERS[:7]), "do not say which"),
        (Q[:3] + Q[4:] + series("{}", LETTERS), "missing after q2"),
        (series("{}", [*range(12), *range(13, 17)]), "missing after 11"),
        ([*series("{}", range(15)), "03"], "same name or number"),
    ],
)
def test_namings_that_leave_doubt(stems, cause):
    with pytest.raises(InputError, match=cause):
        in_puzzle_order(*stems)


def test_the_answer_is_a_candidate_s_name():
    candidates = series("choice_{:02}.png", range(1, 9))
    for answer in ("choice_03.png", "Choice_03", "3"):
        assert named_candidate(answer, candidates) == 2
    with pytest.raises(InputError, match="one of choice_01 to choice_08"):
        named_candidate("0", candidates)


@pytest.fixture
def put(encode):
    def write(folder, pictures, target=None, suffix="png", **options):
        folder.mkdir(parents=True)
        for name, picture in zip([*Q[:8], *LETTERS], pictures, strict=True):
            (folder / f"{name}.{suffix}").write_bytes(encode(picture, **options))
        if target is not None:
            (folder / "answer.txt").write_text(f"{LETTERS[target]}\r\n", "utf-8-sig")
        return folder

    return write


def reversed_palette(panel):
    image = Image.fromarray(255 - panel).convert("P")
    image.putpalette([255 - level for level in range(256) for _ in "rgb"])
    return image


def turned():
    exif = Image.Exif()
    exif[0x0112] = 6
    return exif


@pytest.mark.parametrize(
    ("change", "options"),
    [
        (lambda p: p, {"suffix": "BMP", "format": "BMP"}),
        (lambda p: 255 - p, {"suffix": "tif", "format": "TIFF"}),
        (lambda p: (p / 255).astype(np.float32), {"suffix": "tiff", "format": "TIFF"}),
        (lambda p: np.dstack([p] * 3), {"suffix": "webp", "format": "WEBP", "lossless": True}),
        (lambda p: p.astype(np.uint16) * 257, {}),
        (reversed_palette, {}),
        (reversed_palette, {"suffix": "gif", "format": "GIF", "transparency": 0}),
        (lambda p: np.dstack([0 * p] * 3 + [255 - p]), {}),
        (np.rot90, {"exif": turned()}),
    ],
)
def test_lossless_pictures_give_the_same_pixels(drawn, tmp_path, put, change, options):
    panels, target = read_puzzle(put(tmp_path / "p", map(change, drawn[1][0]), **options))
    assert (panels.tobytes(), target) == (drawn[0].panels([0]).tobytes(), None)


def test_pictures_may_differ_in_size_and_need_not_be_square(drawn, tmp_path, put):
    large = drawn[1][0].copy()
    large[1, :, :10] = large[1, :, -10:] = 255
    pictures = [large[0].repeat(3, 0).repeat(3, 1), large[1, :, 10:-10], *large[2:]]
    assert np.array_equal(read_puzzle(put(tmp_path / "p", pictures))[0], as_panels(large))


def test_jpeg_panels_with_margins(drawn, tmp_path, put):
    framed = np.pad(drawn[1][0], [(0, 0), (30, 30), (30, 30)], constant_values=255)
    coloured = [np.dstack([panel] * 3) for panel in framed]
    panels, target = read_puzzle(put(tmp_path / "p", coloured, 4, "jpg", format="JPEG"))
    assert target == 4
    assert np.abs(panels - as_panels(framed).astype(int)).mean() < 1


@pytest.fixture
def folders(drawn, tmp_path, put):
    puzzles = drawn[0].take([0, 1, 8])
    for panels, k, target in zip(
        puzzles.panels(slice(None)), [0, 1, 8], puzzles.targets, strict=True
    ):
        put(tmp_path / "root/d9" / ("test" if k == 8 else "train") / f"p{k}", panels, target)
    return tmp_path / "root", puzzles


def test_a_data_set_of_folders_in_any_archive_and_order(folders, tmp_path, encode):
    root, puzzles = folders
    (root / "preview.png").write_bytes(encode(np.zeros((30, 90), np.uint8)))
    files = sorted(file for file in root.rglob("*") if file.is_file())
    random.Random(0).shuffle(files)
    with tarfile.open(tmp_path / "shuffled.tar", "w") as archive:
        for file in files:
            archive.add(file, file.relative_to(root))
    for source in (root, tmp_path / "shuffled.tar", shutil.make_archive(root, "zip", root)):
        assert load(source).fingerprint == puzzles.fingerprint
        assert load(source).notes == ("Left out, as hidden or not puzzles: preview.png.",)
    assert load(root / "d9/test/p8").targets.tolist() == [puzzles.targets[2]]


def test_an_incomplete_folder_among_whole_ones_is_damaged(folders):
    root, _ = folders
    (root / "d9/train/p0/answer.txt").unlink()
    (root / "d9/train/p1/C.png").unlink()
    first, second = sorted(audit(root).damaged)
    assert "p0: It has no answer.txt" in first
    assert "p1: It has 15 pictures" in second
    with pytest.raises(InputError, match=r"no answer\.txt"):
        load(root / "d9/train/p0")


def test_a_whole_sheet_is_named_for_what_it_is(drawn, tmp_path, encode):
    (tmp_path / "sheet.png").write_bytes(encode(np.hstack(drawn[1][0])))
    for read in (load, read_puzzle):
        for path in (tmp_path / "sheet.png", tmp_path):
            with pytest.raises(InputError, match=r"sheet\.png is one picture.* folder of pictures"):
                read(path)


@pytest.mark.parametrize("side", [5_000, 12_000, 1_000_000])
def test_an_absurd_size_is_refused_before_decoding(folders, side):
    file = folders[0] / "d9/train/p0/A.png"
    content = file.read_bytes()
    header = b"IHDR" + struct.pack(">II", side, side) + content[24:29]
    file.write_bytes(content[:12] + header + struct.pack(">I", zlib.crc32(header)) + content[33:])
    with pytest.raises(InputError, match=r"A\.png: .*sides must be .*4,096"):
        read_puzzle(file.parent)


def test_a_cut_picture_is_named(folders):
    file = folders[0] / "d9/train/p0/A.png"
    file.write_bytes(file.read_bytes()[:100])
    with pytest.raises(InputError, match=r"A\.png: The file is cut short"):
        load(folders[0])
