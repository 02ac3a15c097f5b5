"""Numbers and users' text, as people read them."""

import unicodedata
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

if TYPE_CHECKING:  # it loads NumPy, which `--help` does without
    from bbench.util.estimates import Difference, Estimate


def printable(content: str) -> str:
    """Control characters are spelled out, so that they cannot drive a terminal or break a file."""
    if content.isprintable():
        return content
    return "".join(
        ascii(c)[1:-1] if unicodedata.category(c) in ("Cc", "Cs") and c != "\n" else c for c in content
    )


def path_end(path: str, others: Iterable[str] = ()) -> str:
    """The shortest end that tells a path from the others. The rest may name its owner."""
    parts, rivals = path.rstrip("/").split("/"), [it.rstrip("/").split("/") for it in others if it != path]
    sizes = (size for size in range(1, len(parts)) if all(it[-size:] != parts[-size:] for it in rivals))
    return "/".join(parts[-next(sizes, len(parts)) :])


def counted(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def listed(items: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(items[:-1]), items[-1]]))


def number_range(numbers: Sequence[int], noun: str) -> str:
    """Such as "4 to 8 seeds"."""
    return f"{min(numbers):,} to " * (min(numbers) < max(numbers)) + counted(max(numbers), noun)


def duration(seconds: float) -> str:
    if seconds < 90:
        return f"{max(seconds, 1):.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 90 * 60 else f"{seconds / 3600:.1f} h"


def training_again(plugin: str, noun: str, cpu_seconds: Sequence[float]) -> str:
    """What a command says before it trains stored runs or trials again."""
    return (
        f"Training {counted(len(cpu_seconds), f'stored {noun}')} again, in case {plugin} has changed. "
        f"That took about {duration(sum(cpu_seconds))} of CPU time. To skip it, give --resume."
    )


def mean_and_error(value: "Estimate | Difference") -> str:
    if value.mean is None:
        return "n/a"
    return f"{value.mean:z.3f}" + ("" if value.se is None else f" ± {value.se:.3f}")


def with_interval(value: "Difference | None", sign: str = "+") -> str:
    if value is None:
        return "n/a"
    mean, *ends = (f"{number:{sign}z.3f}" for number in (value.mean, *(value.interval or ())))
    return f"{mean} [{', '.join(ends)}]" if ends else mean
