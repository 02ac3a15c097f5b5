"""The exceptions that reach a user as one message, with no traceback."""

from collections.abc import Iterable
from difflib import get_close_matches


class BbenchError(Exception):
    """A fault whose message names the cause and the remedy."""


class UsageError(BbenchError, ValueError):
    """Bad usage, bad input or a missing prerequisite. The command exits with status 2."""


class RunError(BbenchError):
    """A run went wrong. It is recorded as failed and the others go on."""


def unknown(what: str, name: str, choices: Iterable[str]) -> UsageError:
    """Refuse a name, listing the valid ones."""
    valid = sorted(choices)
    close = get_close_matches(name, valid, n=1)
    hint = f" Did you mean {close[0]!r}?" if close else ""
    return UsageError(f"Unknown {what} {name!r}.{hint} Choose from: {', '.join(valid) or '(none)'}.")
