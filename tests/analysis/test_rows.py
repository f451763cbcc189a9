from dataclasses import replace

import numpy as np
import pytest

from ravenstream.analysis.report.breakdown import Breakdown
from ravenstream.analysis.report.comparable import paper_values
from ravenstream.analysis.report.comparisons import families
from ravenstream.analysis.report.tables import main_table
from ravenstream.analysis.rows import PooledRuns
from ravenstream.errors import InputError
from ravenstream.paper.published import ORDERS


def labels(runs):
    return [row.label for row in PooledRuns(runs).rows]


def at_paper_scale(run):
    return replace(run, data=run.data | {"paper_scale": True})


def test_orders_and_seeds_pool_whatever_the_machinery(make_run):
    runs = [
        make_run(order, seed=seed, device=f"cuda:{seed}", data=f"/mount/{seed}")
        for order in ORDERS
        for seed in (0, 1)
    ]
    (row,) = PooledRuns(runs).rows
    assert row.values("FA").mean() == pytest.approx(np.mean([r.accuracy[-1] for r in runs]))
    assert len(row.runs) == 6


@pytest.mark.parametrize(
    ("option", "shown"),
    [
        ({"learner": "der++"}, "der++"),
        ({"policy": "/home/me/mine.py:Hard"}, "partial-replay, mine.py:Hard"),
        ({"balanced": True}, "partial-replay, min-replays, balanced"),
        ({"replay": 8}, "partial-replay, min-replays, r=8"),
        ({"model": "scl"}, "partial-replay, min-replays, model=scl"),
        ({"buffer": 500}, "partial-replay, min-replays, buffer=500"),
        ({"not_yet_invented": 2.0}, "partial-replay, min-replays, not-yet-invented=2"),
    ],
)
def test_any_method_option_makes_a_row(make_run, option, shown):
    found = labels([make_run(), make_run(**option)])
    assert len(set(found)) == 2
    assert shown in found


def test_plug_ins_of_one_name_keep_their_folders(make_run):
    found = labels([make_run(policy=f"{folder}/p.py:P") for folder in "ab"])
    assert found == ["partial-replay, a/p.py:P", "partial-replay, b/p.py:P"]


def test_an_edited_plug_in_is_another_method(make_run):
    def version(digest, seed):
        run = make_run(policy="/home/p.py:P", seed=seed)
        return replace(run, environment={"sources": {"policy": digest * 32, "model": "built in"}})

    assert labels([version("a", 0), version("a", 1)]) == ["partial-replay, p.py:P"]
    found = labels([version("a", 0), version("b", 1)])
    assert found == ["partial-replay, p.py:P@aaaaaaaa", "partial-replay, p.py:P@bbbbbbbb"]


def test_unused_options_neither_split_nor_label(make_run):
    runs = [make_run(learner="ewc", policy="random"), make_run(learner="ewc", replay=8, seed=1)]
    assert labels([*runs, make_run()]) == ["partial-replay, min-replays", "ewc"]


def test_a_repeat_counts_once_and_is_named_if_it_disagrees(make_run, tmp_path):
    run = make_run()
    copied = PooledRuns([run, replace(run, folder=tmp_path)])
    assert (len(copied.runs), copied.notes) == (1, [])
    changed = PooledRuns([run, replace(run, folder=tmp_path, accuracy=run.accuracy / 2)])
    assert changed.runs == [run]
    assert str(tmp_path) in changed.notes[0]


def test_uneven_coverage_is_pointed_out(make_run):
    study = PooledRuns([make_run(), make_run(ORDERS[1], policy="random")])
    assert "not like for like" in study.notes[0]


@pytest.mark.parametrize(
    ("option", "named"),
    [
        ({"test": 50}, "evaluation puzzles: 700 and 350"),
        ({"split": "val"}, r"--split \(test and val\)"),
        ({"base_epochs": 5}, r"--base-epochs \(50 and 5\)"),
    ],
)
def test_other_data_or_protocol_is_refused(make_run, option, named):
    with pytest.raises(InputError, match=named):
        PooledRuns([make_run(), make_run(seed=1, policy="random", **option)])


def test_another_network_may_have_its_own_base_epochs(make_run):
    found = labels([make_run(), make_run(model="compact", base_epochs=5)])
    assert "partial-replay, min-replays, model=compact, base-epochs=5" in found


def test_omega_prefers_the_offline_run_of_the_same_seed(make_run):
    def flat(accuracy, **options):
        return replace(make_run(**options), accuracy=np.full((7, 7), accuracy))

    offline = [flat(0.5, learner="offline"), flat(0.7, learner="offline", seed=1)]
    row = PooledRuns([*offline, flat(0.3), flat(0.3, seed=2)]).rows[0]
    assert row.omega_source == "offline"
    assert row.values("omega") == pytest.approx([0.3 / 0.5, 0.3 / 0.6])


def test_omega_is_compared_only_where_both_rows_have_it(make_run):
    def flat(accuracy, **options):
        return replace(make_run(**options), accuracy=np.full((7, 7), accuracy))

    runs = [flat(0.5, learner="offline"), flat(0.3, policy="random"), flat(0.4, policy="max-loss")]
    study = PooledRuns([*runs, flat(0.4, policy="max-time", model="scl")])
    (family,) = families(study, against=study.rows[0].label)
    gaps = {c.row.options.get("policy"): c.omega.value for c in family.comparisons}
    assert gaps == pytest.approx({"max-loss": 0.2, "max-time": None, None: 0.4})


@pytest.mark.parametrize("other", [{"tasks": ORDERS[1]}, {"model": "scl"}, {"recipe": "compact"}])
def test_omega_needs_a_like_offline_run(make_run, other):
    study = PooledRuns([make_run(), make_run(learner="offline", **other)])
    table = main_table(study)
    assert table.rows[0][2].value is None
    assert any("--learner offline" in note for note in table.notes)


def test_omega_needs_an_offline_run_with_the_same_options_of_model_and_recipe(make_run):
    def wide(**options):
        return replace(make_run(**{"model.width": 99}, **options), changed_options=["model.width"])

    assert PooledRuns([wide(), make_run(learner="offline")]).rows[0].omega_source is None
    assert PooledRuns([wide(), wide(learner="offline")]).rows[0].omega_source == "offline"


def test_the_published_stand_in_is_marked_and_yields_to_a_real_run(make_run):
    run = replace(make_run(), omega_reference="published", metrics={"omega": 0.9})
    assert main_table(PooledRuns([run])).texts()[0][2] == "0.900†"
    assert PooledRuns([run, make_run(learner="offline")]).rows[0].omega_source == "offline"


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, {"omega": 0.924, "FA": 0.79, "BWT_authors": 0.006, "BWT": None}),
        ({"policy": "max-loss", "balanced": True}, {"A": 0.789, "FA": 0.763, "FWT": None}),
        ({"learner": "ewc", "strength": 10.0, "epochs": 50}, {"A": 0.459}),
        ({"learner": "ewc", "strength": 1.0}, {"A": None}),
        ({"replay": 16}, {"A": None}),
        ({"buffer": 4200}, {"A": None}),
        ({"average": 0.99}, {"A": None}),
        ({"model": "compact"}, {"A": None}),
        ({"tasks": ORDERS[0][::-1]}, {"A": None}),
    ],
)
def test_published_values_stand_only_beside_the_same_method(make_run, options, expected):
    found = paper_values(PooledRuns([at_paper_scale(make_run(**options))]).rows[0])
    assert {key: found.get(key) for key in expected} == expected
    assert paper_values(PooledRuns([make_run(**options)]).rows[0]) == {}


def test_breakdowns_line_puzzles_up_across_orders(make_run):
    runs = [make_run(order) for order in ORDERS]
    breakdown = Breakdown(PooledRuns(runs))
    by_rule, by_attribute = breakdown.by_rule()

    def accuracy_where(wanted):
        puzzles = [run.predictions for run in runs]
        right = np.concatenate([p["predicted"][-1] == p["target"] for p in puzzles])
        rules = np.concatenate([p["rules"] for p in puzzles])
        return pytest.approx(right[wanted(rules[..., 0], rules[..., 1]).any(axis=(1, 2))].mean())

    assert by_rule.rows[0][3].value == accuracy_where(lambda kind, _: kind == 2)
    assert by_attribute.rows[0][2].value == accuracy_where(lambda kind, on: (kind > 0) & (on == 1))
    center = np.mean([run.accuracy[-1, run.tasks.index("center")] for run in runs])
    assert breakdown.by_task().rows[0][1].value == pytest.approx(center)
