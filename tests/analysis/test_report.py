import base64
import csv
import io
import re
import shutil
import subprocess
import sys
from dataclasses import replace
from html.parser import HTMLParser
from xml.etree import ElementTree

import numpy as np
import pytest
from markdown_it import MarkdownIt
from matplotlib.figure import Figure

from ravenstream.analysis.report import write_report
from ravenstream.analysis.report.contents import compose
from ravenstream.analysis.rows import PooledRuns
from ravenstream.cli.main import main

AWKWARD = ["=1+1", r"$\frac{$", "_<b>a</b>&amp;", "[x](y)|*z*", "50%#~^--", "verdict"]


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.texts, self.tags, self.links = set(), set(), []
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.links += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.texts.add(data.strip())


@pytest.fixture(scope="module")
def awkward_runs(make_run):
    return [make_run(AWKWARD, learner=name) for name in (*AWKWARD, "two\nlines")]


def written(runs, path, **options):
    write_report(runs, path, **options)
    return path.read_text(encoding="utf-8")


def drawn(runs, name):
    figure = Figure()
    next(part for part in compose(PooledRuns(runs)).parts if part.name == name).draw(figure)
    return figure.axes


def test_names_stay_text_on_a_self_contained_page(awkward_runs, tmp_path):
    page = Page(written(awkward_runs, tmp_path / "r.html"))
    assert {*AWKWARD, r"two\nlines"} <= page.texts
    assert not page.tags & {"b", "script"}
    assert all(link.startswith(("#", "data:")) for link in page.links)
    (picture,) = [link for link in page.links if "svg" in link]
    svg = ElementTree.fromstring(base64.b64decode(picture.split(",")[1]))
    assert set(AWKWARD) <= set(svg.itertext())


def test_names_stay_text_in_markdown(awkward_runs, tmp_path):
    markdown = written(awkward_runs, tmp_path / "r.md")
    page = Page(MarkdownIt("commonmark").enable(["table", "strikethrough"]).render(markdown))
    assert set(AWKWARD) <= page.texts
    assert not page.tags & {"a", "b", "em", "s", "li"}


def test_csv_has_exact_numbers_and_no_formulas(awkward_runs, tmp_path):
    text = written(awkward_runs, tmp_path / "r.csv")
    rows = {row["method"]: row for row in csv.DictReader(io.StringIO(text))}
    assert set(rows) == {"'=1+1", *AWKWARD[1:], r"two\nlines"}
    assert float(rows["'=1+1"]["FA"]) == awkward_runs[0].accuracy[-1].mean()
    assert ",'=1+1," in written(awkward_runs, tmp_path / "r.csv", only="tasks").splitlines()[0]


def test_latex_is_escaped_ascii(awkward_runs, tmp_path):
    text = written(awkward_runs, tmp_path / "r.tex")
    assert text.isascii()
    assert r"\$\textbackslash{}frac\{\$ &" in text
    assert r"50\%\#\textasciitilde{}\textasciicircum{}-{}- &" in text


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not installed")
def test_latex_compiles(awkward_runs, tmp_path):
    write_report(awkward_runs, tmp_path / "r.tex")
    (tmp_path / "paper.tex").write_text(
        r"\documentclass{article}\usepackage{booktabs,graphicx}"
        r"\begin{document}\input{r}\end{document}"
    )
    command = ["pdflatex", "-interaction=batchmode", "-halt-on-error", "-draftmode", "paper"]
    assert subprocess.run(command, cwd=tmp_path, capture_output=True).returncode == 0


def test_every_figure_reaches_the_pdf(make_run, tmp_path):
    runs = [make_run(AWKWARD[:3], replay=r, eval_every=10) for r in (8, 16)]
    write_report(runs, tmp_path / "r.PDF")
    pages = re.findall(rb"/Type /Page\b", (tmp_path / "r.PDF").read_bytes())
    assert len(pages) == len(["curves", "anytime", "replay-size", "replays", "maps-1", "maps-2"])
    write_report(runs, tmp_path / "r.png", only="replay-size")
    assert (tmp_path / "r.png").read_bytes().startswith(b"\x89PNG")


def test_figures_show_the_runs_numbers(make_run):
    runs = [make_run(seed=seed, replay=r, eval_every=10) for r in (8, 16) for seed in (0, 1)]
    gamma = np.mean([run.accuracy for run in runs[:2]], axis=(0, 2))
    assert drawn(runs, "curves")[0].lines[0].get_ydata() == pytest.approx(gamma)
    places, seen = drawn(runs, "anytime")[0].lines[0].get_data()
    assert places == pytest.approx(np.arange(1, 7.5, 0.5))
    assert seen.mean() == pytest.approx(PooledRuns(runs).rows[0].values("AAA").mean())
    average = np.reshape([run.metrics["A"] for run in runs], (2, 2)).mean(axis=1)
    assert list(drawn(runs, "replay-size")[0].lines[0].get_ydata()) == pytest.approx(average)
    for histogram in drawn(runs, "replays"):
        layers = [layer.get_data() for layer in histogram.patches]
        assert [(d.values - d.baseline).sum() for d in layers] == pytest.approx([20] * 7)


def test_a_page_from_the_least_a_run_can_hold(make_run, tmp_path):
    run = replace(make_run(["center"], learner="offline"), predictions={})
    run.report(tmp_path / "r.html")
    assert f"{run.accuracy[0, 0]:.3f}" in Page((tmp_path / "r.html").read_text("utf-8")).texts


def test_live_figures_are_shown_where_weights_are_averaged(make_run):
    run = make_run(["a", "b"])
    assert not any("Live" in c.title for c in compose(PooledRuns([run])).main_table.columns)
    table = compose(PooledRuns([replace(run, live_accuracy=[[0.9, 0], [0.4, 1]])])).main_table
    shown = dict(zip((c.title for c in table.columns), table.texts()[0], strict=True))
    assert (shown["Live BWT"], shown["Live FA"]) == ("−0.500", "0.700")


def test_the_command_prints_the_table_and_names_what_it_left_out(make_run, tmp_path, capsys):
    for seed in range(3):
        make_run(seed=seed).save(tmp_path / f"a{seed}")
        make_run(seed=seed, policy="mine.py:Mine", skill=1.2).save(tmp_path / f"b{seed}")
    (tmp_path / "running").mkdir()
    (tmp_path / "running/config.toml").touch()
    assert main(["report", str(tmp_path)]) == 0
    out, err = capsys.readouterr()
    assert re.search(r"partial-replay, mine.py:Mine +3 ", out)
    assert "is better than" in out
    assert "running is unfinished" in err
    assert "running is unfinished" in (tmp_path / "report.html").read_text("utf-8")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "one or more"),
        (["absent"], "absent does not exist"),
        (["a", "-o", "r.docx"], "r.docx names no report format"),
        (["a", "-o", "a"], "a is a folder"),
        (["a", "-o", "r.png", "--only", "curve"], "Did you mean 'curves'"),
        (["a", "--only", "curves"], "--only does not apply"),
        (["a", "b", "-o", "kept.md"], "a and b differ in --split"),
    ],
)
def test_bad_input_loses_nothing(make_run, tmp_path, monkeypatch, capsys, arguments, message):
    monkeypatch.chdir(tmp_path)
    make_run().save("a")
    make_run(split="val").save("b")
    (tmp_path / "kept.md").write_text("earlier")
    assert main(["report", *arguments]) == 2
    assert message in capsys.readouterr().err
    assert (tmp_path / "kept.md").read_text() == "earlier"


def test_heavy_libraries_load_only_when_needed(make_run, tmp_path):
    make_run().save(tmp_path)
    script = (
        "import sys, ravenstream.cli.report as report, ravenstream.paper.published\n"
        "assert 'numpy' not in sys.modules\n"
        "report.main(sys.argv[1:])\n"
        "assert not {'torch', 'scipy', 'cv2'} & set(sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", script, tmp_path]).returncode == 0
