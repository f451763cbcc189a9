"""Replays a whole step as one CUDA graph."""

import gc
import warnings
from collections.abc import Callable, Hashable, Sequence

import torch
from torch import Tensor

Step = Callable[..., object]

_WARM_UP_STEPS = 3


def is_capturable(part: object) -> bool:
    """`capturable` is not inherited: a subclass may keep state in Python, which a graph freezes."""
    return bool(vars(type(part)).get("capturable"))


class GraphedStep:
    """Runs `step` eagerly until its form has settled, then captures and replays it.

    The warm-up steps are real steps and capturing executes nothing, so neither leaves a trace.
    """

    def __init__(self, step: Step, generators: Sequence[torch.Generator]) -> None:
        self._step = step
        self._generators = generators
        self._stream = torch.cuda.Stream()
        self._form: Hashable = None
        self._shapes: list[torch.Size] = []
        self._repeats = 0
        self._graph: torch.cuda.CUDAGraph | None = None
        self._inputs: list[Tensor] = []

    def __call__(self, form: Hashable, *inputs: Tensor) -> None:
        shapes = [tensor.shape for tensor in inputs]
        if form != self._form or shapes > self._shapes:
            self._form, self._shapes, self._repeats, self._graph = form, shapes, 0, None
        if shapes != self._shapes:
            # An epoch's last, short batch is not worth a graph of its own.
            self._step(*inputs)
            return
        self._repeats += 1
        if self._repeats == _WARM_UP_STEPS + 1:
            self._capture(inputs)
        if self._graph is None:
            self._stream.wait_stream(torch.cuda.current_stream())
            with torch.cuda.stream(self._stream):
                self._step(*inputs)
            torch.cuda.current_stream().wait_stream(self._stream)
            return
        for fixed, tensor in zip(self._inputs, inputs, strict=True):
            fixed.copy_(tensor)
        self._graph.replay()

    def _capture(self, inputs: Sequence[Tensor]) -> None:
        self._inputs = [tensor.clone() for tensor in inputs]
        graph = torch.cuda.CUDAGraph()
        for generator in self._generators:
            graph.register_generator_state(generator)
        # Freeing another graph during a capture would break it.
        was_collecting = gc.isenabled()
        gc.disable()
        try:
            # `torch.cuda.graph` leaves its stream current if the capture fails.
            with torch.cuda.stream(torch.cuda.current_stream()):  # noqa: SIM117
                with torch.cuda.graph(graph, stream=self._stream):
                    self._step(*self._inputs)
        except RuntimeError as error:
            # Ending a broken capture raises an error of its own, over the one that broke it.
            cause = str(error.__context__ or error).partition("\n")[0]
            warnings.warn(
                f"The step cannot be captured, so runs slower; --no-capture skips the attempt: "
                f"{cause}",
                stacklevel=2,
            )
        else:
            self._graph = graph
        finally:
            if was_collecting:
                gc.enable()
