"""The order of a stream's tasks: its own, the paper's, or the one that `--order` gives."""

from collections.abc import Collection

from ravenstream.errors import InputError, unknown_name
from ravenstream.paper.published import ORDERS
from ravenstream.raven.tasks import canonical_task
from ravenstream.streams.curriculum import Curriculum
from ravenstream.streams.description import StreamTable
from ravenstream.streams.task import Task


def task_order(order: str | None, available: Collection[str]) -> list[str]:
    if order is None:
        known = [task for task in ORDERS[0] if task in available]
        return known + [task for task in available if task not in known]
    if order in ("1", "2", "3"):
        tasks = list(ORDERS[int(order) - 1])
        if set(tasks).isdisjoint(available):
            raise InputError(
                f"--order {order} is an order of RAVEN's seven layouts. List these tasks instead, "
                f"with commas between them: {', '.join(available)}."
            )
    else:
        tasks = [canonical_task(name.strip()) for name in order.split(",") if name.strip()]
    if not tasks or (order.isdigit() and tasks == [order] and order not in available):
        raise InputError(f"--order is {order!r}. Give 1, 2, 3, or tasks with commas between them.")
    for task in tasks:
        if task not in available:
            raise unknown_name("task in --order,", task, available)
        if tasks.count(task) > 1:
            raise InputError(f"--order names {task} twice. For tasks that recur, use --stream.")
    return tasks


def order_name(curriculum: Curriculum, asked: str | None) -> str | None:
    """One spelling for each order."""
    tasks = tuple(curriculum.visit_names)
    if tasks in ORDERS:
        return str(ORDERS.index(tasks) + 1)
    return asked and ",".join(tasks)


def ordered_visits(stream: StreamTable, layouts: Collection[str], order: str | None) -> list[Task]:
    """The tasks in order of arrival, then those that are only tested.

    A stream that lists no tasks has one for each of `layouts`.
    """
    visits = stream.visits(task_order(None, layouts))
    trained = [task for task in visits if not task.test_only]
    if order is not None:
        by_name = {task.name: task for task in trained}
        if len(by_name) < len(trained):
            raise InputError(
                f"Tasks recur in the stream {stream.name}, so --order cannot rearrange it. "
                "Leave it out, or write a stream file in the order that you want."
            )
        trained = [by_name[name] for name in task_order(order, by_name)]
    return trained + [task for task in visits if task.test_only]
