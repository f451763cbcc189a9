"""Weighted draws with fixed shapes and no loop over the buffer.

The k largest of weight / exponential noise are a draw of k without replacement, in proportion to
weight (Efraimidis and Spirakis, 2006).
"""

import torch
from torch import Tensor

from ravenstream.replay.policies import Policy


def _keys(weights: Tensor, generator: torch.Generator) -> Tensor:
    noise = torch.rand(weights.shape, generator=generator, device=weights.device)
    # The floor makes puzzles of weight 0 a uniform last resort.
    return weights.clamp(min=1e-30) / noise.log_().neg_()


def draw(
    policy: Policy, scores: Tensor, filled: Tensor, count: int, generator: torch.Generator
) -> Tensor:
    """`count` different filled slots."""
    least = scores.masked_fill(~filled, torch.inf).amin()
    keys = _keys(policy.weight(scores, least), generator)
    return keys.masked_fill_(~filled, -1).topk(count).indices


def _weights_within(policy: Policy, scores: Tensor, groups: Tensor, count: int) -> Tensor:
    least = scores.new_full((count + 1,), torch.inf).scatter_reduce_(0, groups, scores, "amin")
    return policy.weight(scores, least.index_select(0, groups))


def relative_chances(policy: Policy, scores: Tensor, groups: Tensor, count: int) -> Tensor:
    """Each slot's chance in a single draw, over its chance under uniform replay.

    The `count` groups get equal shares, and an empty slot has the group `count`.
    """
    filled = groups < count
    weights = _weights_within(policy, scores, groups, count).clamp(min=1e-30).where(filled, 0)
    members = groups == torch.arange(count + 1, device=groups.device)[:, None]
    totals = (members * weights).sum(1)
    return weights / totals.index_select(0, groups) * filled.sum() / (totals > 0).sum()


def draw_balanced(
    policy: Policy,
    scores: Tensor,
    tasks: Tensor,
    task_count: int,
    count: int,
    generator: torch.Generator,
) -> Tensor:
    """An equal share from each task present, the remainder going to tasks at random.

    An empty slot has the task `task_count`. Scores are shifted within each task, and a task that
    holds fewer than `count` is drawn with replacement.
    """
    device = scores.device
    weights = _weights_within(policy, scores, tasks, task_count)
    by_task = scores.new_full((task_count + 1, len(scores)), -1)
    by_task.scatter_(0, tasks[None], _keys(weights, generator)[None])
    best, slots = by_task[:task_count].topk(count)
    held = best >= 0

    # A small task lies wholly within its top `count`, so independent draws need look no further.
    again = _keys(weights[slots][:, None].expand(-1, count, -1), generator)
    with_replacement = slots.gather(1, again.masked_fill_(~held[:, None], -1).argmax(2))
    slots = torch.where(held[:, -1:], slots, with_replacement)

    present = held[:, 0]
    shuffle = torch.rand(task_count, generator=generator, device=device)
    turns = shuffle.masked_fill_(~present, 2).argsort()
    draws, present_count = torch.arange(count, device=device), present.sum()
    return slots[turns[draws % present_count], draws // present_count]
