"""Words that the terminal, the tables and the page share."""

from bbench.statistics.origins import Ties


def tie_count(ties: Ties | None) -> str:
    return "n/a" if ties is None else f"{ties.tied:,} of {ties.decisions:,}"


def verdict_words(verdict: str) -> str:
    return f"leans {verdict}" if verdict in ("left", "right") else verdict
