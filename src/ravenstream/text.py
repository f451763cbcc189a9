"""Users' text, made safe to show."""


def printable(text: str) -> str:
    """Control characters in a name would end a table row, break an SVG or drive a terminal."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


def printable_lines(text: str) -> str:
    return "\n".join(map(printable, text.split("\n")))
