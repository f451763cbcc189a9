"""The one training step and the one scoring pass."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import fields, replace
from functools import partial
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from ravenstream.engine import process_state
from ravenstream.engine.augment import augment
from ravenstream.engine.average import Average
from ravenstream.engine.backend import Backend
from ravenstream.engine.batch import Batch
from ravenstream.engine.forward import compiled_forward, embeddings_of, forward
from ravenstream.engine.graphs import GraphedStep, Step, is_capturable
from ravenstream.engine.inputs import PIXELS, Encoder
from ravenstream.engine.losses import LOSSES
from ravenstream.engine.optimisers import Optimisers
from ravenstream.engine.recipes import Recipe
from ravenstream.errors import InputError, RunError
from ravenstream.models.front_end import FrontEndModel, is_pixels
from ravenstream.seeds import derive_seed

Objective = Callable[[Tensor], Tensor]
"""From a batch's (B, 8) scores, in stored candidate order, to the number to minimise."""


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
        process_state.reuse_freed_memory()
        self.recipe, self.backend, self.seed = recipe, backend, seed
        self.device = torch.device(backend.device)
        self.loss = LOSSES[recipe.loss]
        self.last_loss = torch.zeros((), device=self.device)
        """What the latest call of `train` minimised."""
        self.loss_weights: Tensor | None = None
        """While set, `train` scales each puzzle's share of the gradient by its weight."""
        self._make_model = make_model
        self._generators: dict[str, torch.Generator] = {}
        self._augmentation = self.generator("augmentation")
        self._dropout = self._seeded("dropout")
        self._finite = torch.ones((), dtype=torch.bool, device=self.device)
        self._is_running = False
        # Counts the changes that outdate a captured graph.
        self._version = 0
        self.start_phase(0)
        self.restart()

    def restart(self) -> None:
        """Back to the seed's untrained weights."""
        weights = torch.Generator().manual_seed(derive_seed(self.seed, "weights"))
        with process_state.drawing_from(weights), self._on_backend():
            self.model = self._make_model().to(self.device)
        self._parameters = list(self.model.parameters())
        self.average = Average(self.model, self.recipe.average) if self.recipe.average else None
        self.networks = nn.ModuleDict({"live": self.model, "average": self.average or nn.Module()})
        self.reset_optimisers()
        self.encoder = (
            Encoder(self.model.front_end) if isinstance(self.model, FrontEndModel) else None
        )
        self._compiled = None
        if self.backend.compiled:
            with process_state.drawing_from(self._seeded("trial")), self._on_backend():
                shape, dtype = self.encoder.form if self.encoder else PIXELS
                trial = torch.zeros(32, *shape, dtype=dtype, device=self.device)
                self._compiled = compiled_forward(self.model, self.backend.dtype, trial)

    def reset_optimisers(self) -> None:
        self.optimisers = Optimisers(self.model, self.recipe, self.backend)
        self._version += 1

    def start_phase(self, steps: int) -> None:
        """Begin the recipe's rate schedule anew, for a phase of this many steps."""
        self._phase_step, self._phase_steps = 0, steps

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

    def _on_backend(self) -> Any:
        if self.backend.threads:
            process_state.set_threads(self.backend.threads)
        return process_state.true_float32() if self.device.type == "cuda" else nullcontext()

    @contextmanager
    def running(self, *, traceless: bool = False) -> Iterator[None]:
        """Sole use of PyTorch's global state, whose random stream is then this engine's.

        If `traceless`, what is drawn meanwhile leaves the engine's stream as it was.
        """
        with process_state.ENGINE_LOCK:
            if self._is_running:
                yield
                return
            stream = self._seeded("scoring") if traceless else self._dropout
            self._is_running = True
            try:
                with process_state.drawing_from(stream), self._on_backend(), torch.enable_grad():
                    yield
            finally:
                self._is_running = False

    def train(
        self, batch: Batch, objective: Objective | None = None, constraint: Constraint | None = None
    ) -> Tensor:
        """One optimiser step on an objective, by default the mean loss; returns the scores."""
        panels = batch.panels if self.recipe.flip else self._encoded(batch.panels)
        if self.recipe.flip and not is_pixels(panels):
            raise InputError("Only pixels can be flipped. Give the learner `needs_pixels = True`.")
        panels, places = augment(panels, self.recipe, self._augmentation)
        panels = self._encoded(panels)
        # A compiled graph frees its buffers in its one backward pass, and a constraint needs two.
        compiled = self._compiled if len(panels) > 1 and not constraint else None
        model = _in_mode(self.model, training=True)
        scores = self._weighted((compiled or self._forward)(model, panels).gather(1, places))
        if constraint:
            reference = self._backward(constraint.objective(scores), keep_graph=True)
        loss = (objective or self._mean_loss(batch))(scores)
        gradients = self._backward(loss)
        self.last_loss.copy_(loss.detach().view(()))
        if constraint:
            constraint.enforce(gradients, reference)
        self.optimisers.step()
        if self.average:
            self.average.update()
        return scores.detach()

    def _weighted(self, scores: Tensor) -> Tensor:
        """The same scores, with scaled gradients: that weights any objective's terms."""
        if self.loss_weights is None:
            return scores
        if len(self.loss_weights) != len(scores):
            raise InputError("A policy that weights the loss needs `train` to use its whole batch.")
        return scores.detach() + self.loss_weights[:, None] * (scores - scores.detach())

    def gradients(self, batch: Batch, objective: Objective | None = None) -> list[Tensor]:
        """One for each of `weights`, in eval mode and changing nothing."""
        with self.running(traceless=True):
            scores = self._forward(_in_mode(self.model, training=False), batch.panels)
            return self._backward((objective or self._mean_loss(batch))(scores))

    def score(self, panels: Tensor, *, averaged: bool = False) -> Tensor:
        """Eval-mode scores, changing nothing."""
        with self.running(traceless=True), torch.no_grad():
            model = self.evaluated_model if averaged else self.model
            scores = self._forward(_in_mode(model, training=False), panels).detach()
            self._finite &= scores.isfinite().all()
        return scores

    def embed(self, panels: Tensor) -> Tensor:
        """Eval-mode embeddings of the live weights, a row a puzzle, changing nothing."""
        with self.running(traceless=True), embeddings_of(self.model) as found:
            self.score(panels)
        if not found or len(found[-1]) % len(panels):
            raise InputError("The model's `embedding_layer` must give its rows puzzle by puzzle.")
        return found[-1].reshape(len(panels), -1)

    @torch.no_grad()
    def score_shifted(self, panels: Tensor, shift: Sequence[Tensor]) -> Tensor:
        """The scores if `shift` were added to `weights`; in float32, lest it be rounded away."""
        model = _in_mode(self.model, training=False)
        trained = [pair for pair in model.named_parameters() if pair[1].requires_grad]
        moved = {name: weight + by for (name, weight), by in zip(trained, shift, strict=True)}
        shifted = partial(torch.func.functional_call, model, moved)
        return forward(shifted, self._encoded(panels), torch.float32)

    def check(self) -> None:
        """Waits for the device, and refuses to go on from numbers that are not finite."""
        if not (self._finite & nn.utils.get_total_norm(self._parameters).isfinite()):
            raise RunError(
                "The loss, scores or weights are no longer finite; what was saved before is "
                "whole. Try --precision float32, or a smaller --recipe.rate or --strength."
            )

    def _encoded(self, panels: Tensor) -> Tensor:
        return self.encoder(panels) if self.encoder else panels

    def _forward(self, model: nn.Module, panels: Tensor) -> Tensor:
        return forward(model, self._encoded(panels).to(self.device), self.backend.dtype)

    def _mean_loss(self, batch: Batch) -> Objective:
        return lambda scores: self.loss(scores, batch.targets).mean()

    def _backward(self, loss: Tensor, keep_graph: bool = False) -> list[Tensor]:
        self._finite &= loss.isfinite()
        for weight in self._parameters:
            weight.grad = None
        loss.backward(retain_graph=keep_graph)
        return [torch.zeros_like(w) if w.grad is None else w.grad for w in self.weights]

    def repeatable(self, step: Step) -> Step:
        """`step(*tensors)` as `run(form, *tensors)`: seeded, scheduled, and on a GPU one graph.

        `form` stands for all that the step reads from Python; None forbids a capture.
        """
        graphed: GraphedStep | None = None

        def run(form: Hashable, *inputs: Tensor) -> None:
            nonlocal graphed
            with self.running():
                if self.recipe.is_scheduled:
                    share = self.recipe.rate_share(self._phase_step, self._phase_steps)
                    self.optimisers.scale_rate(share)
                    form = None
                self._phase_step += 1
                if form is None or not self.backend.captures or not is_capturable(self.model):
                    step(*inputs)
                    return
                graphed = graphed or GraphedStep(step, list(self._generators.values()))
                graphed((form, self._version), *inputs)

        return run

    def state_dict(self) -> dict[str, Any]:
        """Includes what a learner may have changed: the recipe, rates and frozen weights."""
        self.check()
        return {
            "networks": self.networks.state_dict(),
            "optimisers": self.optimisers.state_dict(),
            "recipe": {field.name: getattr(self.recipe, field.name) for field in fields(Recipe)},
            "trainable": [weight.requires_grad for weight in self._parameters],
            "phase": [self._phase_step, self._phase_steps],
            "on_gpu": self.device.type == "cuda",
            "dropout": self._dropout.get_state(),
            "generators": {name: each.get_state() for name, each in self._generators.items()},
        }

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.networks.load_state_dict(state["networks"])
        if (recipe := replace(self.recipe, **state["recipe"])) != self.recipe:
            self.recipe = recipe
            self.reset_optimisers()
        self.optimisers.load_state_dict(state["optimisers"])
        for weight, trainable in zip(self._parameters, state["trainable"], strict=False):
            weight.requires_grad_(trainable)
        self._phase_step, self._phase_steps = state["phase"]
        # Another kind of device has other generators, so there the streams start afresh.
        if state["on_gpu"] == (self.device.type == "cuda"):
            self._dropout.set_state(state["dropout"])
            for name, saved in state["generators"].items():
                self.generator(name).set_state(saved)
        self._version += 1
