"""A record of torch's operations, which can be played again with other weights.

So a guess at the mirror costs a few milliseconds, and needs nothing from the parser's own code.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import torch
from torch import Tensor

from bbench.mirroring.sites import current_site, inside_a_layer
from bbench.mirroring.subject import Weights

_MOST_STEPS = 20_000
_MOST_WRITERS = 64  # the latest ones of a chart that is filled in place count as an operation's inputs
_LOOKUPS = ("embedding", "index", "index_select")


class _Slot(NamedTuple):
    number: int


@dataclass(eq=False)
class Step:
    op: Any
    args: Any
    kwargs: dict[str, Any]
    inputs: list[Tensor]
    outputs: list[int] = field(default_factory=list)  # their slots
    fixed: Any = None  # the result of a draw, which is not drawn again
    work: float = 1  # roughly, in small operations
    # The rest is only for a step that computes real numbers from the weights.
    site: str = ""
    in_layer: bool = False
    weights: list[str] = field(default_factory=list)  # those that it reads itself
    parents: list[Step] = field(default_factory=list)
    sources: frozenset[str] = frozenset()  # all the weights that it depends on

    @property
    def name(self) -> str:
        return self.op.overloadpacket.__name__


def _tensors(value: Any) -> list[Tensor]:
    if isinstance(value, (list, tuple)):
        return [tensor for item in value for tensor in _tensors(item)]
    return [value] if isinstance(value, Tensor) else []


def _storage(tensor: Tensor) -> int:
    return tensor.untyped_storage().data_ptr() if tensor.layout == torch.strided else 0


class OperationTape:
    """With `until_backward` it ends at the first gradient, and its only result is the loss."""

    def __init__(self, weights: Weights, until_backward: bool) -> None:
        self.steps: list[Step] = []
        self.loss: Step | None = None
        self.rows: dict[str, set[int]] = {}  # those that were looked up, in each table of embeddings
        self._until_backward = until_backward
        self._ended = False
        self._memory = {name: (array.ctypes.data, array.nbytes) for name, array in weights.items()}
        self._slots: dict[int, int] = {}  # by a tensor's id
        self._kept: list[Tensor] = []  # so that no id or address is used twice
        self._given: dict[int, tuple[Tensor, bool]] = {}  # made before the tape: its value, and if a weight
        self._writers: dict[int, list[Step]] = {}  # by the address of a storage

    def _weights_in(self, tensor: Tensor) -> list[str]:
        if not (_storage(tensor) and tensor.numel()):
            return []
        first = tensor.data_ptr()
        reach = sum((size - 1) * stride for size, stride in zip(tensor.shape, tensor.stride()))
        last = first + reach * tensor.element_size()
        return [
            name for name, (start, size) in self._memory.items() if start <= last and first < start + size
        ]

    def _slot(self, tensor: Tensor) -> int:
        if id(tensor) not in self._slots:
            self._slots[id(tensor)] = len(self._kept)
            self._kept.append(tensor)
        return self._slots[id(tensor)]

    def _encoded(self, value: Any) -> Any:
        if isinstance(value, (list, tuple)):
            return [self._encoded(item) for item in value]
        if not isinstance(value, Tensor):
            return value
        if id(value) not in self._slots:
            is_weight = bool(self._weights_in(value))
            self._given[self._slot(value)] = (value if is_weight else value.detach().clone(), is_weight)
        return _Slot(self._slot(value))

    def _made_by(self, tensor: Tensor) -> list[Step]:
        return self._writers.get(_storage(tensor), [])[-_MOST_WRITERS:]

    def note(self, op: Any, args: Any, kwargs: dict[str, Any]) -> Step | None:
        """Call it before an operation, and `finish` after it."""
        backward = self._until_backward and torch._C._current_graph_task_id() != -1
        if backward and not self._ended:  # torch seeds the gradient with ones like the loss
            seeds = [step for step in self.steps[-10:] if step.name == "ones_like"]
            self.loss = next(reversed(self._made_by(seeds[-1].inputs[0])), None) if seeds else None
        self._ended = self._ended or backward or len(self.steps) >= _MOST_STEPS
        if self._ended or op.namespace != "aten":
            return None
        encoded = {key: self._encoded(value) for key, value in kwargs.items()}
        return Step(op, self._encoded(args), encoded, _tensors([args, list(kwargs.values())]))

    def finish(self, step: Step, result: Any) -> None:
        outputs = _tensors(result)
        if not outputs:
            return
        self.steps.append(step)
        step.outputs = [self._slot(tensor) for tensor in outputs]
        is_draw = torch.Tag.nondeterministic_seeded in step.op.tags and "attention" not in step.name
        if is_draw or step.name in ("lift_fresh", "empty", "new_empty", "empty_like"):
            step.fixed = [tensor.detach().clone() for tensor in outputs]
            return
        if step.op.is_view or step.name.endswith("_like") or step.name.startswith("new_"):
            return
        step.work += sum(tensor.numel() for tensor in step.inputs + outputs) / 10_000
        if not outputs[0].is_floating_point():
            return
        step.weights = [name for tensor in step.inputs for name in self._weights_in(tensor)]
        step.parents = [parent for tensor in step.inputs for parent in self._made_by(tensor)]
        step.sources = frozenset(step.weights).union(*(parent.sources for parent in step.parents))
        if step.sources:
            step.site = current_site()
            step.in_layer = inside_a_layer()
            for tensor in outputs:
                self._writers.setdefault(_storage(tensor), []).append(step)
        if step.name in _LOOKUPS and step.weights and not step.inputs[-1].is_floating_point():
            self.rows.setdefault(step.weights[0], set()).update(step.inputs[-1].flatten().tolist())

    def results(self) -> list[Step]:
        """The steps whose values leave the tape."""
        used = {parent for step in self.steps for parent in step.parents}
        return (
            [self.loss] if self.loss else [step for step in self.steps if step.sources and step not in used]
        )

    def play(self) -> Iterator[tuple[Step, Tensor]]:
        """Each step with its value, under whatever the weights now hold. It ends early if one fails."""
        values = {
            slot: tensor.detach() if is_weight else tensor.clone()
            for slot, (tensor, is_weight) in self._given.items()
        }

        def decoded(value: Any) -> Any:
            if isinstance(value, _Slot):
                return values[value.number]
            return [decoded(item) for item in value] if isinstance(value, list) else value

        for step in self.steps:
            try:
                if step.fixed is None:
                    kwargs = {key: decoded(value) for key, value in step.kwargs.items()}
                    outputs = _tensors(step.op(*decoded(step.args), **kwargs))
                elif step.op._schema.is_mutable:
                    outputs = [decoded(step.args[0]).copy_(step.fixed[0])]
                else:
                    outputs = [tensor.clone() for tensor in step.fixed]
            except (RuntimeError, IndexError):  # a shape or an index depended on the weights
                return
            values.update(zip(step.outputs, outputs))
            yield step, outputs[0]
