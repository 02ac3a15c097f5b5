"""Reading a plugin's hooks, and refusing any that pluggy would pass over in silence."""

from inspect import isroutine
from types import ModuleType

import pluggy

from bbench import hookspecs
from bbench.errors import UsageError, unknown


def hook_names(specifications: ModuleType) -> list[str]:
    return [name for name in vars(specifications) if name.startswith("bbench_")]


NAMES = hook_names(hookspecs)


def read_hooks(implementation: object, specifications: ModuleType = hookspecs) -> pluggy.HookRelay:
    """The hooks of a module or an object."""
    manager = pluggy.PluginManager("bbench")
    manager.add_hookspecs(specifications)
    names = hook_names(specifications)
    for attribute in dir(implementation):
        function = getattr(implementation, attribute, None)
        if not isroutine(function):
            continue
        marks = manager.parse_hookimpl_opts(implementation, attribute)
        name = (marks and marks.get("specname")) or attribute
        if marks is None and not name.startswith("bbench_"):
            continue
        if name not in names:
            raise unknown("hook", name, names)
        if marks is None:
            raise UsageError(f"{name} is not marked as a hook. Put @hookimpl above it.")
        offered = getattr(manager.hook, name).spec.argnames
        taken = pluggy.HookImpl(implementation, name, function, marks)
        for argument in taken.argnames:
            if argument not in offered:
                raise unknown(f"{name} argument", argument, offered)
        for argument in set(taken.kwargnames) & set(offered):
            raise UsageError(f"{name} would never be given {argument!r}. Remove that argument's default.")
    manager.register(implementation)
    return manager.hook
