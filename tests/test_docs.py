import re
import runpy
import shlex
from importlib import import_module
from pathlib import Path

import pytest

from ravenstream.cli.run_flags import parse_with_config
from ravenstream.cli.terminal import parse

ROOT = Path(__file__).parents[1]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])


def commands():
    for page in PAGES:
        text = page.read_text("utf-8").replace("\\\n", " ")
        for block in re.findall(r"^```\w*\n(.*?)^```", text, re.M | re.S):
            yield from re.findall(r"^ravenstream (.*)", block, re.M)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("line", sorted(set(commands())))
def test_a_documented_command_parses_and_its_plug_ins_exist(line):
    name, *arguments = shlex.split(line, comments=True)
    options = import_module(f"ravenstream.cli.{name}").Options
    if "config" in options.__dataclass_fields__:
        assert isinstance(parse_with_config(options, name, arguments)[0], options)
    else:
        assert isinstance(parse(options, name, arguments), options)
    for file, part in re.findall(r"(\S+\.py):(\w+)", line):
        assert f"class {part}(" in (ROOT / file).read_text("utf-8")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


def test_the_published_tables_are_those_of_the_kept_runs():
    tables = runpy.run_path(str(ROOT / "results" / "tables.py"))
    page = tables["PAGE"].read_text("utf-8")
    emptied = re.sub(r"(-->\n)(\|.*\n)+", r"\1", page)
    assert emptied != page
    assert tables["rebuilt"](emptied) == page
