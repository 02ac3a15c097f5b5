"""What a program may rely on, as data. Run in a release's environment, this prints that release's."""

import inspect
import json
from importlib import import_module
from importlib.metadata import entry_points

import typer

from bbench.cli import app

PACKAGES = ("bbench", "bbench.native", "bbench.upstream", "bbench.fidelity")
#: What docs/engines.md teaches, and what the built-in plugins show by example.
DEEPER = {
    "bbench.upstream.session": "Finished Session Tree spans",
    "bbench.upstream.patching": "Fault MissingTarget Patcher",
    "bbench.upstream.engine": "Runtime execute prepare",
    "bbench.upstream.checkout": "checkout",
    "bbench.native.fused": "Back Seed activate gradient rows wanted",
    "bbench.native.kernels": "Array kernel",
}


def parameters(value):
    """Each as [name, whether it is positional, whether it is required]."""
    try:
        found = inspect.signature(value).parameters.values()
    except (TypeError, ValueError):
        return []
    return [[p.name, p.kind < p.VAR_POSITIONAL, p.default is p.empty] for p in found]


def _ours(value):
    return getattr(value, "__module__", "").startswith("bbench")


def _names():
    listed = {package: import_module(package).__all__ for package in PACKAGES}
    for module, names in (listed | {module: names.split() for module, names in DEEPER.items()}).items():
        for name in names:
            value = getattr(import_module(module), name)
            yield f"{module}:{name}", parameters(value) if _ours(value) else []
            for base in filter(_ours, value.__mro__ if inspect.isclass(value) else ()):
                for member in (member for member in vars(base) if not member.startswith(("_", "model_"))):
                    yield f"{module}:{name}.{member}", parameters(getattr(value, member))


def flags(command=None, path="bbench"):
    command = command or typer.main.get_command(app)
    found = {path: [flag for own in command.params for flag in own.opts if flag.startswith("-")]}
    for name, child in getattr(command, "commands", {}).items():
        found |= flags(child, f"{path} {name}")
    return found


def plugins():
    return {group: sorted(entry_points(group=group).names) for group in ("bbench", "bbench.encoders")}


if __name__ == "__main__":
    print(json.dumps({"names": dict(_names()), "flags": flags(), "plugins": plugins()}))
