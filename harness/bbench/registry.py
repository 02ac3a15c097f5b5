"""Finding parser plugins by entry point, and loading each one apart from the others."""

from dataclasses import dataclass
from functools import cache
from importlib.metadata import entry_points

import pluggy

from bbench import hookspecs
from bbench.errors import UsageError, unknown
from bbench.parser import Parser

GROUP = "bbench"


@dataclass(frozen=True)
class Plugin:
    parser: Parser
    hook: pluggy.HookRelay
    package: str  # the distribution that provides it, with its version

    @property
    def trains(self) -> bool:
        return bool(self.hook.bbench_train.get_hookimpls())

    @property
    def batched(self) -> bool:
        return any("runs" in impl.argnames for impl in self.hook.bbench_train.get_hookimpls())


def plugin_names() -> list[str]:
    return sorted(entry_points(group=GROUP).names)


def register(implementation: object, package: str = "") -> Plugin:
    """Check the hooks of a module or an object, and ask it to describe itself."""
    manager = pluggy.PluginManager(GROUP)
    manager.add_hookspecs(hookspecs)
    manager.register(implementation)
    manager.check_pending()
    parser = manager.hook.bbench_describe()
    if not isinstance(parser, Parser):
        raise TypeError("it needs a bbench_describe hook that returns a bbench.Parser")
    return Plugin(parser, manager.hook, package)


@cache
def load_plugin(name: str) -> Plugin:
    entries = list(entry_points(group=GROUP, name=name))
    if not entries:
        raise unknown("plugin", name, plugin_names())
    packages = [f"{entry.dist.name} {entry.dist.version}" if entry.dist else "" for entry in entries]
    if len(entries) > 1:
        raise UsageError(f"The plugin {name!r} is provided by {' and '.join(packages)}. Uninstall one.")
    try:
        plugin = register(entries[0].load(), packages[0])
    except (Exception, SystemExit) as error:
        raise UsageError(f"The plugin {name!r} failed to load: {type(error).__name__}: {error}") from error
    if plugin.parser.name != name:
        raise UsageError(
            f"The plugin {name!r} calls itself {plugin.parser.name!r}. Make the two names agree."
        )
    return plugin


def installed_plugins() -> dict[str, Plugin | UsageError]:
    """Every installed plugin, or why it does not load."""
    found: dict[str, Plugin | UsageError] = {}
    for name in plugin_names():
        try:
            found[name] = load_plugin(name)
        except UsageError as error:
            found[name] = error
    return found
