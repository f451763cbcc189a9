import gc
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch

import ravenstream as rs
from ravenstream.engine.engine import Engine


def test_runs_in_threads_give_their_lone_results(tiny, empty_cache):
    def weights(seed):
        config = tiny(seed=seed, order="cs,lr", threads=[1, None, 2][seed])
        return rs.run(config).module.state_dict()

    threads, alone = torch.get_num_threads(), list(map(weights, range(3)))
    empty_cache()
    with ThreadPoolExecutor(3) as pool:
        torch.testing.assert_close(list(pool.map(weights, range(3))), alone, atol=0, rtol=0)
        assert torch.get_num_threads() == threads
    with ThreadPoolExecutor(1) as pool:
        assert pool.submit(torch.get_num_threads).result() == threads


def test_predicting_from_a_thread_changes_nothing_that_is_learned(tiny):
    puzzles = rs.generate(6)
    panels, done = puzzles.panels(slice(None)), threading.Event()

    def fed(learner):
        for one, target in zip(panels, puzzles.targets, strict=True):
            learner.learn(one, target)
        return learner.predict(panels)

    def pester():
        while not done.wait(1e-4):
            learner.predict(panels[0])

    alone, learner = fed(rs.make_learner(tiny(average=0))), rs.make_learner(tiny(average=0))
    with ThreadPoolExecutor(1) as pool:
        pestering = pool.submit(pester)
        found = fed(learner)
        done.set()
        pestering.result()
    np.testing.assert_array_equal(found, alone)


@pytest.mark.parametrize("learner", ["partial-replay", "cumulative-replay"])
def test_a_finished_run_frees_its_memory_at_once(tiny, learner, tmp_path, monkeypatch, no_report):
    engines, restart = [], Engine.restart
    monkeypatch.setattr(
        Engine, "restart", lambda self: (engines.append(weakref.ref(self)), restart(self))
    )
    rs.run(tiny(learner=learner, order="cs,lr"))  # Imports on first use leave cycles of their own.
    gc.collect()
    gc.disable()
    try:
        result = rs.run(tiny(learner=learner, order="cs,lr", out=tmp_path))
        assert result and engines and not any(engine() for engine in engines)
    finally:
        gc.enable()
