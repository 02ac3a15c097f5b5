"""One seed of a patched checkout: what patches and drivers read, and how they report."""

import math
import random
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from statistics import fmean
from typing import Any

from bbench.upstream.patching import Fault, MissingTarget, Patcher
from bbench.upstream.pin import DRIVER, patch_names

__all__ = ["Finished", "Session", "Tree", "spans"]

Tree = list[list[int]]


class Finished(Exception):
    """Leaves the authors' training loop early."""


class Session(Patcher):
    """A patch is `apply(session)`, and the driver is `train(session)`, which returns the trained model."""

    def __init__(
        self,
        checkout: Path,
        patches: Path,
        job: dict[str, Any],
        emit: Callable[[dict[str, Any]], None],
        scratch: Path,
    ) -> None:
        super().__init__(checkout)
        self.patches, self.job, self.emit, self.scratch = patches, job, emit, scratch
        self.flags: list[str] = []
        """The training script's command line."""
        self.shared: dict[str, Any] = {}
        """What patches leave for each other and for the driver."""
        self.model: Any = None
        self.losses: list[float] = []
        """One for each finished epoch."""
        self.step_losses: list[float] = []
        """One for each step of the current epoch."""
        self._unread = set(job["options"])
        self._parse: Callable[[Any], list[Tree]] | None = None
        self._untrained: list[Tree] = []
        self._steps = 0
        self._last_progress = -math.inf

    def apply_patches(self) -> None:
        for name in patch_names(self.patches):
            with _blaming(name):
                load(self.patches / f"{name}.py").apply(self)

    def run(self) -> None:
        """Patch, train, parse and emit every event."""
        self.apply_patches()
        model = None
        with _blaming("driver"), suppress(Finished):
            model = load(self.patches / DRIVER).train(self)
        if self._parse is None:
            raise Fault("The driver never called session.begin(). Call it once the model exists.")
        if not (self._steps and self.job["epochs"]):
            trees = self._untrained
        elif model is None or not self.losses or self.step_losses:
            raise Fault("The driver must call session.end_epoch() after each epoch and return the model.")
        elif not all(weight.isfinite().all() for weight in getattr(model, "parameters", list)()):
            raise Fault("Training left weights that are not finite. Lower the learning rate.")
        else:
            trees = self.parse(model)
        self.emit({"event": "trained", "trees": trees})

    def option(self, name: str) -> Any:
        """An option's value. One that nobody has read when training begins stops the run."""
        if name not in self.job["options"]:
            raise Fault(f"The patches need the option {name!r}. Add it to the plugin's options.")
        self._unread.discard(name)
        return self.job["options"][name]

    def add_flags(self, **values: object) -> None:
        """Add `--name=value`; for True just `--name`, and for False nothing."""
        for name, value in values.items():
            if value is not False:
                self.flags.append(f"--{name}" if value is True else f"--{name}={value}")

    def forward_options(self, *names: str) -> None:
        """Pass options on as flags of the same name."""
        self.add_flags(**{name: self.option(name) for name in names})

    def begin(self, model: Any, parse: Callable[[Any], list[Tree]], steps: int) -> None:
        """Report the untrained trees, and raise Finished unless there are epochs of `steps` steps to run."""
        if self._unread:
            raise Fault(
                f"No patch applies the option {', '.join(sorted(self._unread))} to the authors' code, so it "
                "would be ignored. Read it in a patch with session.option()."
            )
        self.model, self._parse, self._steps = model, parse, steps
        self._untrained = self.parse(model)
        self.emit({"event": "untrained", "trees": self._untrained})
        if not (steps and self.job["epochs"]):
            raise Finished

    def parse(self, model: Any) -> list[Tree]:
        """The test sentences' trees. Training's random streams are left where they were."""
        assert self._parse
        with ExitStack() as streams:
            streams.callback(random.setstate, random.getstate())
            if numpy := sys.modules.get("numpy"):
                streams.callback(numpy.random.set_state, numpy.random.get_state())
            if torch := sys.modules.get("torch"):
                streams.enter_context(torch.random.fork_rng([0] if self.job["device"] == "cuda" else []))
            return self._parse(model)

    def step_on_backward(self) -> None:
        """Take each call of torch's `backward` as a step, and its tensor as the loss."""
        import torch

        @self.wrap(torch.Tensor, "backward")
        def backward(original: Callable[..., None], loss: torch.Tensor, *args: Any, **kwargs: Any) -> None:
            original(loss, *args, **kwargs)
            self.step(loss.item())

    def step(self, loss: float) -> None:
        self.step_losses.append(loss)
        if not math.isfinite(loss):
            self.end_epoch(loss)
            raise Fault(f"The loss became {loss} in epoch {len(self.losses)}. Lower the learning rate.")
        if time.monotonic() - self._last_progress > 0.2:
            self._last_progress = time.monotonic()
            self.emit({"event": "progress", "fraction": min(1.0, len(self.step_losses) / self._steps)})

    def end_epoch(self, loss: float | None = None) -> None:
        """Report an epoch, by default with the mean loss of its steps."""
        self.losses.append(fmean(self.step_losses) if loss is None else loss)
        self.emit({"event": "epoch", "loss": self.losses[-1], "steps": len(self.step_losses)})
        self.step_losses = []

    def settled(self, tolerance: float) -> bool:
        """Did the last epoch change the loss by `tolerance` or less?"""
        return len(self.losses) > 1 and abs(self.losses[-1] - self.losses[-2]) <= tolerance


def spans(nested: Any) -> Tree:
    """A tree of nested lists or tuples as sorted half-open spans, without single words."""
    found: Tree = []

    def walk(node: Any, start: int) -> int:
        if not isinstance(node, list | tuple):
            return start + 1
        end = start
        for child in node:
            end = walk(child, end)
        if end - start > 1 and len(node) > 1:
            found.append([start, end])
        return end

    walk(nested, 0)
    return sorted(found)


def load(file: Path) -> Any:
    """A patch or a driver, as a module."""
    spec = spec_from_file_location(file.stem, file)
    assert spec and spec.loader
    module = module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


@contextmanager
def _blaming(name: str) -> Iterator[None]:
    try:
        yield
    except MissingTarget as error:
        raise Fault(
            f"The patch {name} cannot find its target: {error}. Either the pin or a library has changed "
            "since it was written: restore that, or update the patch."
        ) from error
