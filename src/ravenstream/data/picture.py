"""A puzzle as people draw it: the matrix, the candidates, and words."""

import textwrap
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from ravenstream.data.panels import as_panels
from ravenstream.data.puzzles import Puzzles
from ravenstream.data.splits import NO_SPLIT, SPLITS
from ravenstream.errors import InputError
from ravenstream.files import replacing
from ravenstream.raven.drawing import SIDE, draw
from ravenstream.raven.layouts import MESH_ROW
from ravenstream.raven.rules import NO_RULE, rule_in_words
from ravenstream.raven.symbols import Grey
from ravenstream.raven.tasks import TASKS

_GAP, _MARGIN, _LINE = 12, 24, 26
_STEP = SIDE + _GAP
_CANDIDATES_LEFT = _MARGIN + 3 * _STEP + 3 * _GAP
_WIDTH = _CANDIDATES_LEFT + 4 * _STEP - _GAP + _MARGIN
_INK, _FRAME, _ANSWER = "#222222", "#999999", "#0a7d38"
_FORMATS = (".png", ".jpg", ".jpeg", ".pdf", ".webp")


def draw_puzzle(
    panels: Grey,
    *,
    answer: int | None = None,
    captions: Sequence[str] | None = None,
    notes: Sequence[str] = (),
) -> Image.Image:
    """Sixteen grey panels of any size, with `answer` framed and a line of text for each note.

    Each candidate is labelled with its number, 0 to 7, and then its caption.
    """
    lines = [line for note in notes for line in textwrap.wrap(note, 130)]
    notes_top = _MARGIN + 3 * _STEP + _GAP
    picture = Image.new("RGB", (_WIDTH, notes_top + len(lines) * _LINE + _GAP), "white")
    pen, font = ImageDraw.Draw(picture), ImageFont.load_default(18)

    def place(panel: Grey | None, left: int, top: int, color: str = _FRAME, width: int = 1) -> None:
        if panel is not None:
            image = Image.fromarray(panel).resize((SIDE, SIDE), Image.Resampling.BICUBIC)
            picture.paste(image, (left, top))
        corners = (left - width, top - width, left + SIDE + width - 1, top + SIDE + width - 1)
        pen.rectangle(corners, outline=color, width=width)

    for cell, panel in enumerate([*panels[:8], None]):
        place(panel, _MARGIN + cell % 3 * _STEP, _MARGIN + cell // 3 * _STEP)
    missing = _MARGIN + 2 * _STEP + SIDE // 2
    pen.text((missing, missing), "?", _FRAME, ImageFont.load_default(72), anchor="mm")
    for number, panel in enumerate(panels[8:]):
        left = _CANDIDATES_LEFT + number % 4 * _STEP
        top = _MARGIN + 2 * _LINE + number // 4 * (_STEP + 2 * _LINE)
        frame, width, ink = (_ANSWER, 4, _ANSWER) if number == answer else (_FRAME, 1, _INK)
        place(panel, left, top, frame, width)
        label = f"{number}: {captions[number]}" if captions and captions[number] else str(number)
        pen.text((left + SIDE // 2, top + SIDE + 10), label, ink, font, anchor="mt")
    for row, line in enumerate(lines):
        pen.text((_MARGIN, notes_top + row * _LINE), line, _INK, font)
    return picture


def save_picture(picture: Image.Image, path: Path) -> None:
    if path.suffix.lower() not in _FORMATS:
        raise InputError(f"{path} does not name a picture. End it in {', '.join(_FORMATS)}.")
    path.parent.mkdir(parents=True, exist_ok=True)
    with replacing(path) as file:
        picture.save(file, Image.registered_extensions()[path.suffix.lower()])


def describe(puzzles: Puzzles, index: int) -> list[str]:
    """Which puzzle this is, its answer, and a line of rules for each component."""
    one = puzzles.take([index])
    split = "" if one.splits[0] == NO_SPLIT else f" ({SPLITS[one.splits[0]]})"
    lines = [f"{one.names()[0]}{split}. The answer is candidate {one.targets[0]}."]
    if one.rules is None:
        return [*lines, "Its rules are not recorded."]
    symbols = next(one.symbols())
    task = symbols.task if symbols else TASKS.get(one.task_names[one.tasks[0]])
    groups = {
        row: rules for row, rules in enumerate(one.rules[0].tolist()) if rules[0][0] != NO_RULE
    }
    titles = ["First component", "Second component"] if 1 in groups else ["Rules"]
    if task and task.rows[:2] == [0, 1] and 1 in groups:
        titles = [component.name for component in task.components]
    for row, rules in groups.items():
        # A mesh's lines have no type, size or color.
        title, shown = ("Mesh", rules[:1]) if row == MESH_ROW else (titles[row], rules)
        lines.append(f"{title}. {'; '.join(map(rule_in_words, shown)).capitalize()}.")
    return lines


def sharpest_panels(puzzles: Puzzles, index: int) -> Grey:
    """160×160 panels drawn from the symbols if they match the stored pixels, else those."""
    stored = puzzles.panels([index])[0]
    if symbols := next(puzzles.take([index]).symbols()):
        large = draw(symbols.task, symbols.entities)
        if np.abs(as_panels(large).astype(int) - stored).max() <= 16:
            return large
    return stored
