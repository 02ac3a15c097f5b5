"""Every operation of torch passes through here: it is done in float64, its draws are mirrored, and a tape
may record it. This needs torch 2.1.
"""

from __future__ import annotations

import sys
import zlib
from collections import defaultdict
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from math import asinh
from operator import is_not
from typing import Any
from unittest import mock

import torch
from torch.nn.modules.module import register_module_parameter_registration_hook
from torch.utils._python_dispatch import TorchDispatchMode, _disable_current_modes
from torch.utils._pytree import tree_map

from bbench.mirroring.chance import Chance
from bbench.mirroring.sites import current_site
from bbench.mirroring.tape import OperationTape

_NARROW = (torch.float32, torch.float16, torch.bfloat16)
_UNIFORM = ("uniform_", "rand", "rand_like")
_NORMAL = ("normal_", "randn", "randn_like")
#: The draws in which each element is independent of the others.
_ELEMENTWISE = (
    *_UNIFORM,
    *_NORMAL,
    "normal",
    "bernoulli",
    "bernoulli_",
    "exponential_",
    "randint",
    "randint_like",
)
#: On a single number, these may choose a checkpoint, lower a rate or clip a gradient.
_DECISIONS = ("_local_scalar_dense", "lt", "le", "gt", "ge", "clamp", "clamp_max")
_CASTS = ("lift_fresh", "to")
_SPECIAL = {*_ELEMENTWISE, *_CASTS, *_DECISIONS, "linalg_qr", "empty_like"}


def _widened(value: Any) -> Any:
    if isinstance(value, torch.Tensor):
        return value.double() if value.dtype in _NARROW else value
    return torch.float64 if isinstance(value, torch.dtype) and value in _NARROW else value


def in_place_of_dropout(values: torch.Tensor, rate: float) -> torch.Tensor:
    """Factors that follow their values wherever a mirror takes them, and so need no mirror of their own.

    Unlike no dropout, or one constant, they still tell a side that is dropped from one that is not.
    """
    return 1 - rate * values.detach().nan_to_num().cos()


def _called_by_a_layer() -> bool:
    frame = sys._getframe(1)
    while frame.f_back and frame.f_globals.get("__name__", "").startswith(
        (__name__, "torch._", "torch.utils")
    ):
        frame = frame.f_back
    return frame.f_globals.get("__name__", "").startswith("torch.nn.")


class Watch(TorchDispatchMode):
    def __init__(self, chance: Chance) -> None:
        super().__init__()
        self.chance = chance
        self.tape: OperationTape | None = None
        self._names: dict[Any, str] = {}
        self._altered: set[str] = set()  # the phases in which it has had anything to do
        self._parses = 0
        self.parameters: list[torch.Tensor] = []  # of every layer that the run has built
        self._like: tuple[Any, Any] = None, None  # the latest empty tensor, and the one that it is like
        self.decisions: dict[str, float] = defaultdict(float)  # for each line, a sum that ignores order
        torch.set_default_dtype(torch.float64)

    @contextmanager
    def over_a_run(self) -> Iterator[None]:
        self.decisions.clear()
        self.parameters.clear()
        hook = register_module_parameter_registration_hook(lambda _, __, new: self.parameters.append(new))
        try:
            exits: Any = {name: self._noting(getattr(torch.Tensor, name)) for name in ("numpy", "tolist")}
            with self, mock.patch.multiple(torch.Tensor, **exits):
                yield
        finally:
            hook.remove()
            self.tape = None

    def parsing(self) -> AbstractContextManager[Any]:
        """A decoder's many small operations are quicker unwatched, if its first parses needed nothing."""
        self._parses += 1
        idle = self._parses > 3 and not self.tape and "parsing" not in self._altered
        return _disable_current_modes() if idle else nullcontext()

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        return False  # torch's own wrapper would triple the cost of a small operation

    def __torch_dispatch__(self, op: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        if kwargs.get("dtype") in _NARROW:
            self._altered.add(self.chance.phase)
            kwargs = {**kwargs, "dtype": torch.float64}
        name = self._names.get(op) or self._names.setdefault(op, op.overloadpacket.__name__)
        step = self.tape.note(op, args, kwargs) if self.tape else None
        if name in _SPECIAL:
            result = self._special(name, op, args, kwargs)
        else:
            try:
                result = op(*args, **kwargs)
            except RuntimeError:  # a float32 that was made unseen, as by `torch.load`
                if op._schema.is_mutable:
                    raise
                result = op(*tree_map(_widened, args), **kwargs)
                self._altered.add(self.chance.phase)
        if self.tape and step:
            self.tape.finish(step, result)
        if self.chance.along and getattr(result, "dtype", None) is torch.int64 and result.dim() == 2:
            self.chance.ids = self.chance.ids if name in _ELEMENTWISE else result
        return result

    def _note_decision(self, tensor: torch.Tensor) -> None:
        if self.chance.phase == "training" and tensor.numel() == 1 and tensor.is_floating_point():
            with _disable_current_modes():
                self.decisions[current_site()] += abs(asinh(tensor.detach().nan_to_num().item()))

    def _noting(self, method: Any) -> Any:
        """For the ways out of torch that are no operations."""

        def noted(tensor: torch.Tensor, *args: Any, **kwargs: Any) -> Any:
            self._note_decision(tensor)
            return method(tensor, *args, **kwargs)

        return noted

    def _special(self, name: str, op: Any, args: Any, kwargs: Any) -> Any:
        if name == "empty_like":
            self._like = op(*args, **kwargs), args[0]
            return self._like[0]
        if name in _DECISIONS:
            self._note_decision(args[0])
            return op(*args, **kwargs)
        widened = list(map(_widened, args))
        if name not in _CASTS or any(map(is_not, widened, args)):
            self._altered.add(self.chance.phase)
        if name in _CASTS:
            return op(*widened, **kwargs)
        if name == "linalg_qr":  # an orthogonal matrix is as likely in any order
            parts = op(*args, **kwargs)
            pinned = self.chance.pinned(normal=True)
            return parts if pinned is None else (parts[0].fill_(pinned), parts[1].fill_(1))
        if name == "bernoulli_" and _called_by_a_layer():
            keep = args[1] if args[1:] else 0.5
            mask, dropped = self._like
            if mask is args[0] and (dropped == 1).all():  # this is how a mask of words is often drawn
                return self._draw(name, op, args, kwargs)
            self.chance.steadied_dropout = True
            if self.tape or mask is not args[0]:  # a tape is played with other values
                return args[0].fill_(keep**2)
            return mask.copy_(keep * in_place_of_dropout(dropped, 1 - keep))
        if name == "normal" and (standard := self.chance.pinned(normal=True)) is not None:
            return op(*args, **kwargs).zero_() + args[0] + standard * (args[1] if args[1:] else 1)
        if name in _UNIFORM + _NORMAL and (standard := self.chance.pinned(name in _NORMAL)) is not None:
            first, second = (*args[1:], *(0, 1)[len(args) - 1 :]) if name.endswith("_") else (0, 1)
            return op(*args, **kwargs).fill_(
                first + standard * (second if name in _NORMAL else second - first)
            )
        return self._draw(name, op, args, kwargs)

    def _draw(self, name: str, op: Any, args: Any, kwargs: Any) -> Any:
        generator = kwargs.get("generator") or torch.default_generator
        state = generator.get_state()
        tensors = [value for value in args if isinstance(value, torch.Tensor)]
        result = op(*args, **kwargs)
        if any(tensor.shape != result.shape for tensor in tensors):
            return result
        if (still := self.chance.still(result.shape)) is not None:
            return result.copy_(torch.from_numpy(still.round() if "bernoulli" in name else still))
        order = self.chance.order(
            result.shape, lambda: str(zlib.crc32(state.numpy().tobytes())), spans=name != "bernoulli_"
        )
        if order is None:
            return result

        def reflected(value: Any) -> Any:
            if not isinstance(value, torch.Tensor):
                return value
            return torch.empty_like(value).copy_(value.flatten()[torch.from_numpy(order)])

        generator.set_state(state)  # each element may have its own parameters, so those are reflected first
        return result.copy_(reflected(op(*map(reflected, args), **kwargs)))
