"""The one training step and the one scoring pass."""

import copy
import warnings
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from ravenstream.engine.augment import augment
from ravenstream.engine.average import Average
from ravenstream.engine.backend import Backend, reuse_freed_memory
from ravenstream.engine.graphs import GraphedStep, Step, is_capturable
from ravenstream.engine.losses import LOSSES
from ravenstream.engine.optimisers import make_optimisers
from ravenstream.engine.recipes import Recipe
from ravenstream.errors import InputError, RunError
from ravenstream.seeds import derive_seed

Objective = Callable[[Tensor], Tensor]
"""From a batch's (B, 8) scores, in stored candidate order, to the number to minimise."""


class Batch(NamedTuple):
    panels: Tensor
    """(B, 16, 80, 80) uint8; 255 is paper."""
    targets: Tensor


def join(*batches: Batch) -> Batch:
    return Batch(*(torch.cat(parts) for parts in zip(*batches, strict=True)))


class Constraint(NamedTuple):
    """A second objective of the same pass, whose gradient may alter the step's."""

    objective: Objective
    enforce: Callable[[list[Tensor], list[Tensor]], None]
    """Given the step's gradients, to change in place, and this objective's."""


def _in_mode(model: nn.Module, training: bool) -> nn.Module:
    return model if model.training == training else model.train(training)


class Engine:
    """A model with its optimisers, average and random streams. A step never waits for the host."""

    def __init__(
        self, make_model: Callable[[], nn.Module], recipe: Recipe, backend: Backend, seed: int
    ) -> None:
        reuse_freed_memory()
        self.recipe, self.backend, self.seed = recipe, backend, seed
        self.device = torch.device(backend.device)
        self.loss = LOSSES[recipe.loss]
        self._make_model = make_model
        self._generators: dict[str, torch.Generator] = {}
        self._augmentation = self.generator("augmentation")
        self._dropout = self._seeded("dropout")
        self._finite = torch.ones((), dtype=torch.bool, device=self.device)
        self._edition = 0
        self.restart()

    def restart(self) -> None:
        """Back to the seed's untrained weights."""
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(derive_seed(self.seed, "weights"))
            self.model = self._make_model().to(self.device)
        self._parameters = list(self.model.parameters())
        self.average = Average(self.model, self.recipe.average) if self.recipe.average else None
        self.networks = nn.ModuleDict({"live": self.model, "average": self.average or nn.Module()})
        self.reset_optimisers()
        self._compiled = self._compile() if self.backend.compiled else None

    def reset_optimisers(self) -> None:
        self._optimisers = make_optimisers(self.model, self.recipe, self.backend)
        self._edition += 1

    def _seeded(self, purpose: str) -> torch.Generator:
        return torch.Generator(self.device).manual_seed(derive_seed(self.seed, purpose))

    def generator(self, purpose: str) -> torch.Generator:
        """A random stream of its own, which checkpoints and CUDA graphs know about."""
        return self._generators.setdefault(purpose, self._seeded(purpose))

    @property
    def weights(self) -> list[Tensor]:
        return [weight for weight in self._parameters if weight.requires_grad]

    @property
    def evaluated_model(self) -> nn.Module:
        return self.average.model if self.average else self.model

    def train(
        self, batch: Batch, objective: Objective | None = None, constraint: Constraint | None = None
    ) -> Tensor:
        """One optimiser step on an objective, by default the mean loss; returns the scores."""
        panels, places = augment(batch.panels, self.recipe, self._augmentation)
        # A compiled graph frees its buffers in its one backward pass, and a constraint needs two.
        compiled = self._compiled if len(panels) > 1 and not constraint else None
        model = _in_mode(self.model, training=True)
        scores = (compiled or self._forward)(model, panels).gather(1, places)
        if constraint:
            reference = self._backward(constraint.objective(scores), keep_graph=True)
        gradients = self._backward((objective or self._mean_loss(batch))(scores))
        if constraint:
            constraint.enforce(gradients, reference)
        for optimiser in self._optimisers:
            optimiser.step()
        if self.average:
            self.average.update()
        return scores.detach()

    def gradients(self, batch: Batch, objective: Objective | None = None) -> list[Tensor]:
        """One for each of `weights`, in eval mode and changing nothing."""
        scores = self._forward(_in_mode(self.model, training=False), batch.panels)
        return self._backward((objective or self._mean_loss(batch))(scores))

    @torch.no_grad()
    def score(self, panels: Tensor, *, averaged: bool = False) -> Tensor:
        """Eval-mode scores, changing nothing."""
        model = self.evaluated_model if averaged else self.model
        scores = self._forward(_in_mode(model, training=False), panels).detach()
        self._finite &= scores.isfinite().all()
        return scores

    @torch.no_grad()
    def score_shifted(self, panels: Tensor, shift: Sequence[Tensor]) -> Tensor:
        """The scores if `shift` were added to `weights`; in float32, lest it be rounded away."""
        model = _in_mode(self.model, training=False)
        trained = [pair for pair in model.named_parameters() if pair[1].requires_grad]
        moved = {name: weight + by for (name, weight), by in zip(trained, shift, strict=True)}
        return self._forward(
            partial(torch.func.functional_call, model, moved), panels, torch.float32
        )

    def check(self) -> None:
        """Waits for the device, and refuses to go on from numbers that are not finite."""
        if not (self._finite & nn.utils.get_total_norm(self._parameters).isfinite()):
            raise RunError(
                "The loss, scores or weights are no longer finite; what was saved before is "
                "whole. Try --precision float32, a smaller --strength or another --recipe."
            )

    def _forward(
        self, model: Callable[[Tensor], Tensor], panels: Tensor, dtype: torch.dtype | None = None
    ) -> Tensor:
        dtype = dtype or self.backend.dtype
        ink = panels.to(self.device).bitwise_not().to(dtype).div_(255)
        with torch.autocast(self.device.type, dtype, dtype != torch.float32, cache_enabled=False):
            scores = model(ink)
        if getattr(scores, "shape", None) != (len(panels), 8):
            raise InputError(
                f"The model must map (B, 16, 80, 80) to a (B, 8) tensor, but for B = {len(panels)} "
                f"it gave {getattr(scores, 'shape', type(scores))}."
            )
        return scores.float()

    def _mean_loss(self, batch: Batch) -> Objective:
        return lambda scores: self.loss(scores, batch.targets).mean()

    def _backward(self, loss: Tensor, keep_graph: bool = False) -> list[Tensor]:
        self._finite &= loss.isfinite()
        for weight in self._parameters:
            weight.grad = None
        loss.backward(retain_graph=keep_graph)
        return [torch.zeros_like(w) if w.grad is None else w.grad for w in self.weights]

    def _compile(self) -> Callable[[nn.Module, Tensor], Tensor] | None:
        """Compiles once, for any batch size, on a trial pass whose effects are undone."""
        compiled = torch.compile(self._forward)

        def forward(model: nn.Module, panels: Tensor) -> Tensor:
            torch._dynamo.maybe_mark_dynamic(panels, 0)
            return compiled(model, panels)

        untouched = copy.deepcopy(self.model.state_dict())
        trial = torch.zeros(32, 16, 80, 80, dtype=torch.uint8, device=self.device)
        try:
            with self._drawing_from(self._seeded("trial")), torch.enable_grad():
                forward(self.model.train(), trial).sum().backward()
        except Exception as error:
            reason = str(error).partition("\n")[0]
            warnings.warn(f"The model cannot be compiled, so runs slower: {reason}", stacklevel=2)
            return None
        finally:
            self.model.load_state_dict(untouched)
        return forward

    @contextmanager
    def _drawing_from(self, generator: torch.Generator) -> Iterator[None]:
        """Dropout uses PyTorch's global stream: lend it ours, and give the caller's back."""
        module = torch.cuda if self.device.type == "cuda" else torch
        with torch.cuda.device(self.device if self.device.type == "cuda" else -1):
            callers = module.get_rng_state()
            module.set_rng_state(generator.get_state())
            try:
                yield
            finally:
                generator.set_state(module.get_rng_state())
                module.set_rng_state(callers)

    def repeatable(self, step: Step) -> Step:
        """`step(*tensors)` as `run(form, *tensors)`: seeded, and on a GPU one CUDA graph.

        `form` stands for all that the step reads from Python; None forbids a capture.
        """
        graphed: GraphedStep | None = None

        def run(form: Hashable, *inputs: Tensor) -> None:
            nonlocal graphed
            with self._drawing_from(self._dropout), torch.enable_grad():
                if form is None or self.device.type != "cuda" or not is_capturable(self.model):
                    step(*inputs)
                    return
                graphed = graphed or GraphedStep(step, list(self._generators.values()))
                graphed((form, self._edition), *inputs)

        return run

    def state_dict(self) -> dict[str, Any]:
        self.check()
        return {
            "networks": self.networks.state_dict(),
            "optimisers": [optimiser.state_dict()["state"] for optimiser in self._optimisers],
            "on_gpu": self.device.type == "cuda",
            "dropout": self._dropout.get_state(),
            "generators": {name: each.get_state() for name, each in self._generators.items()},
        }

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.networks.load_state_dict(state["networks"])
        for optimiser, saved in zip(self._optimisers, state["optimisers"], strict=True):
            optimiser.load_state_dict({**optimiser.state_dict(), "state": copy.deepcopy(saved)})
        # Another kind of device has other generators, so there the streams start afresh.
        if state["on_gpu"] == (self.device.type == "cuda"):
            self._dropout.set_state(state["dropout"])
            for name, saved in state["generators"].items():
                self.generator(name).set_state(saved)
        self._edition += 1
