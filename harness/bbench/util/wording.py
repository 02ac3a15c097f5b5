"""Numbers and users' text, as people read them."""

import unicodedata

from bbench.util.estimates import Difference, Estimate


def printable(content: str) -> str:
    """Control characters are spelled out, so that they cannot drive a terminal or break a file."""
    if content.isprintable():
        return content
    return "".join(
        ascii(c)[1:-1] if unicodedata.category(c) in ("Cc", "Cs") and c != "\n" else c for c in content
    )


def counted(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def mean_and_error(value: Estimate) -> str:
    if value.mean is None:
        return "n/a"
    return f"{value.mean:z.3f}" + ("" if value.se is None else f" ± {value.se:.3f}")


def with_interval(value: Difference | None) -> str:
    if value is None:
        return "n/a"
    return f"{value.mean:+z.3f}" + (" [{:+z.3f}, {:+z.3f}]".format(*value.interval) if value.interval else "")
