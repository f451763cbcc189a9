"""Brings a checkpoint or saved learner of format 1 up to date."""

from typing import Any

from ravenstream.config import format_1


def upgraded(state: dict[str, Any]) -> dict[str, Any]:
    """It held no rates, recipe or frozen weights. Left empty, they stay as they are."""
    engine = state["engine"]
    engine["optimisers"] = {"state": engine["optimisers"], "groups": []}
    engine |= {"recipe": {}, "trainable": [], "phase": [0, 0]}
    if buffer := state.get("learner", {}).get("buffer"):
        buffer |= {"policy": {}, "eviction": {}}
    if "log" in state:
        state |= {"history": state.pop("log"), "steps": {}, "repeat_set_up": True}
    if "config" in state:
        state["provenance"] = format_1.provenance(state.pop("config"), {}).as_json()
    return state
