"""The names and codes of rules. A rule is three numbers: kind, attribute and parameter."""

from collections.abc import Sequence

RULE_KINDS = ("constant", "progression", "arithmetic", "distribute-three")
RULE_ATTRIBUTES = ("number-and-position", "number", "position", "type", "size", "color")

CONSTANT, PROGRESSION, ARITHMETIC, DISTRIBUTE_THREE = range(4)
LAYOUT, NUMBER, POSITION, TYPE, SIZE, COLOR = range(6)
NO_RULE = -9
STEPS = (-2, -1, 1, 2)
SIGNS = (-1, 1)
PARAMETERS = {PROGRESSION: STEPS, ARITHMETIC: SIGNS}

Rule = tuple[int, int, int]


def rule_in_words(rule: Sequence[int]) -> str:
    """Such as "size: progression by -1". A parameter of 0 is unknown, and is left out."""
    kind, attribute, parameter = rule
    words = f"{RULE_ATTRIBUTES[attribute]}: {RULE_KINDS[kind]}".replace("-", " ")
    if kind == PROGRESSION and parameter:
        return f"{words} by {parameter:+d}"
    if kind == ARITHMETIC and parameter:
        return f"{words}, {'plus' if parameter > 0 else 'minus'}"
    return words
