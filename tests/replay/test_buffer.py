import pytest
import torch
from scipy.stats import chisquare

from ravenstream.engine.batch import Batch
from ravenstream.replay import EVICTIONS, POLICIES, buffer, storage


def make(eviction="reservoir", policy="random", seed=0, **options):
    parts = POLICIES.find(policy)(), EVICTIONS.find(eviction)()
    return buffer.ReplayBuffer(*parts, torch.Generator().manual_seed(seed), **options)


def offer(store, task=0, right_logit=0.0, epochs=None):
    """The puzzle's pixels are its number."""
    panels = torch.full((1, 16, 80, 80), store.arrivals % 256, dtype=torch.uint8)
    logits = torch.tensor([[right_logit, *[0.0] * 7]])
    store.expect(task)
    if epochs is None:
        store.count_step()
    store.add(Batch(panels, torch.tensor([0])), torch.tensor([task]), logits, epochs or 1)
    store.count_arrivals()


def stored(store):
    return store.batch(torch.arange(len(store))).panels[:, 0, 0, 0].long()


def test_a_reservoir_keeps_every_arrival_equally_often():
    kept = []
    for seed in range(250):
        store = make(seed=seed, limit=3)
        for _ in range(12):
            offer(store)
        assert torch.equal(stored(store), store.records.arrival[:3])
        kept.append(stored(store))
    assert chisquare(torch.cat(kept).bincount()).pvalue > 0.001


def test_task_balanced_eviction_takes_from_the_largest_task():
    store = make("task-balanced", limit=10)
    for task in [0] * 100 + [1] * 200:
        offer(store, task)
    assert sorted(store.records.task[:10].bincount().tolist()) in ([5, 5], [4, 6])


def test_rolling_eviction_admits_every_puzzle_and_keeps_old_tasks():
    store = make("rolling", limit=12)
    for number, task in enumerate([0] * 50 + [1] * 50 + [2] * 50):
        offer(store, task)
        assert number in stored(store)
    assert store.records.task[:12].bincount().min() >= 3


def test_loss_aware_eviction_takes_the_lowest_loss():
    store = make("loss-aware", limit=3)
    for right_logit in (-1.0, 5.0, 0.0, *[1.0] * 30):
        offer(store, right_logit=right_logit)
    assert stored(store)[[0, 2]].tolist() == [0, 2]
    assert stored(store)[1] > 2


def test_counts_and_times_follow_the_paper():
    store = make(policy="min-replays", stream_length=4)
    offer(store, epochs=50)
    offer(store, epochs=50)
    for replayed in ([1], [2, 2]):
        store.record_replay(torch.tensor(replayed), torch.zeros(len(replayed), 8))
        offer(store)
    assert store.scores[:4].tolist() == [50, 51, 3, 1]
    assert store.records.last_step[:4].tolist() == [0, 1, 2, 2]
    assert store.replay_counts().tolist() == [0, 1, 2, 0]


@pytest.mark.parametrize("balanced", [False, True])
def test_with_few_stored_all_are_replayed(balanced):
    store = make(balanced=balanced)
    for count in range(5):
        assert store.draw(4).tolist() == list(range(count))
        offer(store)


@pytest.mark.parametrize("packed", [False, True])
def test_growing_loses_nothing(packed, monkeypatch):
    monkeypatch.setattr(buffer, "_FIRST_CAPACITY", 2)
    store = make(policy="max-time", packed=packed)
    for _ in range(11):
        offer(store)
    assert stored(store).tolist() == list(range(11))
    assert store.scores[:11].tolist() == list(range(1, 12))


def test_a_full_buffer_holds_flat_memory():
    store, held = make(limit=10), set()
    for _ in range(100):
        offer(store)
        held |= {store.held_bytes()} if len(store) == 10 else set()
    (size,) = held
    assert size == pytest.approx(10 * 16 * 80 * 80, rel=0.01)


def test_what_does_not_fit_is_packed(monkeypatch):
    monkeypatch.setattr(storage, "_free_bytes", lambda place: 10**6)
    cpu = torch.device("cpu")
    assert isinstance(storage.make_storage(2, cpu, packed=False), storage.RawStorage)
    assert isinstance(storage.make_storage(20, cpu, packed=False), storage.PackedStorage)
