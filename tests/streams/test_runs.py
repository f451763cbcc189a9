import re
import shutil
from dataclasses import replace

import numpy as np
import pytest

import ravenstream as rs
from ravenstream.analysis.report import write_report
from ravenstream.runs.plan import make_plan
from ravenstream.streams import BUILT_IN
from ravenstream.studies.grids import configs_of, find_study
from ravenstream.studies.jobs import Job
from ravenstream.studies.remote_job import RemoteJob, store_files

MINE = """
wrong_targets = 0.1
tasks = [
    { name = "<b>sums", layouts = "center", rules = "arithmetic" },
    { name = "lines", layouts = "dots.toml", mesh = true, share = 0.5 },
    { name = "<b>sums", share = 0.25 },
    { name = "up-down", test_only = true },
]
"""
DOTS = "[[component]]\nslots = [[0.25, 0.25], [0.75, 0.75]]\nside = 0.4"


def write_stream(folder):
    folder.mkdir(exist_ok=True)
    (folder / "dots.toml").write_text(DOTS)
    (folder / "mine.toml").write_text(MINE)
    return folder / "mine.toml"


@pytest.fixture(scope="module")
def config(tiny, tmp_path_factory):
    return tiny(stream=write_stream(tmp_path_factory.mktemp("stream")), order=None, eval_every=15)


@pytest.fixture(scope="module")
def result(config):
    return rs.run(config)


def test_r_has_a_row_for_each_visit_and_a_column_for_each_task(result):
    assert (result.tasks, result.visits) == (["<b>sums", "lines", "up-down"], [0, 1, 0])
    assert (result.accuracy.shape, result.stream_steps) == ((3, 3), 30)
    assert result.data["train"] == {"<b>sums": 50, "lines": 20, "up-down": 0}
    assert result.metrics["FA"] == pytest.approx(result.accuracy[-1, :2].mean())
    assert result.metrics["test_only"] == result.accuracy[-1, 2]
    assert np.bincount(result.replays["task"]).tolist() == [50, 20]
    has_mesh = result.predictions["rules"][:, 2, 0, 0] >= 0
    assert has_mesh.tolist() == (result.predictions["task"] == 1).tolist()


class StopAtTheSecondTest(rs.Watcher):
    def tested(self, tasks, task, accuracy):
        if task == 1:
            raise KeyboardInterrupt


def test_a_run_resumes_from_its_folder_after_its_stream_file_has_gone(
    config, result, command, tmp_path
):
    file, out = write_stream(tmp_path / "files"), tmp_path / "run"
    with pytest.raises(KeyboardInterrupt):
        rs.run(replace(config, stream=file, out=out), watcher=StopAtTheSecondTest())
    file.write_text(MINE.replace("0.25", "0.3"))
    with pytest.raises(rs.InputError, match="holds a different run: --stream"):
        rs.run(replace(config, stream=file, out=out))

    shutil.rmtree(file.parent)
    status, table, _ = command("run", out)
    assert (status, len(re.findall("^<b>sums ", table, re.M))) == (0, 2)
    resumed = rs.Result.load(out)
    np.testing.assert_array_equal(resumed.predictions["predicted"], result.predictions["predicted"])
    assert (resumed.visits, resumed.metrics) == (result.visits, result.metrics)
    assert "<b>sums" not in (out / "report.html").read_text("utf-8")
    again = make_plan(replace(rs.read_config(out / "config.toml"), out=None))
    assert again.curriculum.fingerprint == result.data["fingerprint"]


def test_one_stream_is_one_run_however_it_is_given(tiny, config):
    def key(stream):
        return make_plan(tiny(stream=stream, order=None, test_per_task=2)).provenance.run_key

    assert key(rs.Stream(config.stream)) == key(config.stream)
    assert key("Rules") == key(rs.Stream("rules")) != key(rs.Stream("rules", wrong_targets=0.1))


def test_a_worker_without_our_disk_finds_the_same_puzzles(config):
    plan = make_plan(config)
    there = RemoteJob.of(Job(plan))._unpack(store_files(plan.puzzles))
    assert there.curriculum.facts() == plan.curriculum.facts()


@pytest.mark.parametrize("split", ["test", "val"])
def test_offline_validates_only_on_tasks_that_have_come(tiny, split):
    stream = rs.Stream(tasks=["cs", "cs", "lr"])
    config = tiny(stream=stream, order=None, learner="offline", split=split)
    curriculum = make_plan(config).curriculum
    seen = [{*part.task_counts} for part in curriculum.validation_after(1)]
    assert set().union(*seen) == {"center"}
    assert "left-right" in curriculum.validation_after(2)[-1].task_counts


def test_a_report_over_streams_has_an_overview_and_each_stream_s_tables(
    tiny, config, result, tmp_path
):
    offline = rs.run(tiny(stream=config.stream, order=None, learner="offline"))
    plain = rs.run(tiny())
    document = write_report([result, offline, plain], tmp_path / "report.md")
    assert [column.key for column in document.main_table.columns] == [
        *("method", "layouts", "mine", "mean")
    ]
    finals = {row[0]: [cell.value for cell in row[1:]] for row in document.main_table.rows}
    both = [plain.metrics["FA"], result.metrics["FA"]]
    assert finals["partial-replay, recent-loss"] == pytest.approx([*both, np.mean(both)])
    assert finals["offline"] == [None, offline.metrics["FA"], None]
    tables = {part.name: part for part in document.parts}
    assert {"layouts-rules", "mine-rules", "mine-attributes"} <= tables.keys()
    omega = (result.accuracy[:, :2].mean(1) / offline.accuracy[:, :2].mean(1)).mean()
    assert tables["mine-main"].rows[0][2].value == pytest.approx(omega)


def test_the_suite_is_each_stream_at_its_budget_unless_a_flag_says_otherwise():
    configs = configs_of(find_study("suite"), {"replay": 32})
    assert tuple(config.stream for config in configs) == BUILT_IN
    for config in configs:
        budget = rs.Stream(config.stream).budget
        assert (config.train_per_task, config.buffer) == (budget.train_per_task, budget.buffer)
        assert (config.replay, config.order) == (32, None)
    (limited,) = (config for config in configs if config.buffer)
    shares = sum(task.share for task in rs.Stream(limited.stream).visits() if not task.test_only)
    assert limited.buffer == 0.02 * shares * limited.train_per_task


def test_budgets_apply_to_a_grid_that_asks_for_them_and_never_to_a_plain_run(tmp_path):
    file = tmp_path / "grid.toml"
    file.write_text("budgets = true\nbase_epochs = 1\n[grid]\nstream = ['rules', 'noisy']")
    assert {(c.replay, c.base_epochs) for c in configs_of(find_study(str(file)), {})} == {(8, 1)}
    plan = make_plan(rs.Config(stream="recurring", train_per_task=4, test_per_task=2))
    assert (plan.settings.replay, plan.settings.buffer) == (32, None)


def test_the_paper_s_orders_and_figures_are_only_for_its_stream():
    orders = {config.order for config in configs_of(find_study("table-2"), {"stream": "rules"})}
    assert orders == {None}
    assert (rs.Stream("layouts").is_plain, rs.Stream("noisy").is_plain) == (True, False)
