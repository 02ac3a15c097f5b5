"""The tables of `bbench compare` and `bbench explain`."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

from bbench.analysis.comparisons import Comparisons, Contrast
from bbench.analysis.sources import Explanation, Share
from bbench.analysis.versions import other_code
from bbench.statistics.verdicts import FEWEST_SEEDS
from bbench.tables.model import Column, Remark, Table, tabulate
from bbench.tables.phrases import verdict_words
from bbench.tables.runs import PARSER
from bbench.util.wording import counted, listed, mean_and_error, with_interval

_MEASURES = {
    "llp": "LLP",
    "signed_colless": "Signed Colless",
    "parser_part": "Own part",
    "f1": "F1",
    "excess": "Excess",
    "consistency": "Consistency",
}
_LEAN_METRICS = frozenset(("llp", "signed_colless"))
_CLAIMS = {  # where a measure falls, and where it rises
    "parser_part": ("has its own part further left", "has its own part further right"),
    "f1": ("has lower F1", "has higher F1"),
    "excess": ("has a lower excess", "has a higher excess"),
    "consistency": ("is less consistent", "is more consistent"),
}


def _claims(found: Contrast, measures: list[str]) -> str:
    rises = {name: found.differences[name].mean > 0 for name in measures}
    sides = {"right" if up else "left" for name, up in rises.items() if name not in _CLAIMS}
    claims = (
        ["moves its two metrics opposite ways"] if len(sides) > 1 else [f"lies further {it}" for it in sides]
    )
    claims += [_CLAIMS[name][up] for name, up in rises.items() if name in _CLAIMS]
    return f"{found.second.label} {listed(claims)}"


def _on_contrast(found: Contrast) -> Iterator[Remark]:
    """What the intervals show, then what they do not cover."""
    first, second = found.first, found.second
    if not found.seeds:
        yield Remark("They share no seed.", True, "Run them with the same --seeds.")
        return
    if found.differs or found.in_most_seeds:
        if found.differs:
            yield Remark(f"{_claims(found, found.differs)}.")
        said = {*found.differs, *(() if _LEAN_METRICS.isdisjoint(found.differs) else _LEAN_METRICS)}
        if mostly := [name for name in found.in_most_seeds if name not in said]:
            hint = "To show that for the mean, which a rare seed can move, takes more seeds."
            yield Remark(f"{_claims(found, mostly)} in most seeds that differ.", True, hint)
    elif found.same_trees:
        yield Remark("Every shared seed gave both the same trees.")
    elif found.seeds < FEWEST_SEEDS and not (first.design.deterministic and second.design.deterministic):
        yield Remark(f"It takes at least {FEWEST_SEEDS} shared seeds to show a difference.")
    else:
        yield Remark("No difference is shown, which does not show that there is none.")
    if (usual := found.usual.get("excess")) and usual != found.differences["excess"] and not found.same_trees:
        yield Remark(f"Barring a rare kind of seed, the excess differs by {with_interval(usual)}.", True)
    # Where both have a twin test, its verdict is the one that counts.
    leaders = [it if it.standing.leads else it.twin_cell for it in (first, second) if it.twin_cell]
    twins = [cell.decisive for cell in leaders if cell and not cell.about.fair]
    before, after = map(
        verdict_words, twins if (own := len(twins) == 2) else (first.lean.evidence, second.lean.evidence)
    )
    yield Remark(
        f"Both verdicts are '{after}'."
        if before == after
        else f"Its verdict is '{after}', against '{before}'.",
        hint=""
        if first.about.fair or own
        else "Those are of this corpus alone, whose direction may cause a lean.",
    )
    if found.lost:
        lacking = f"One of the two has no trees for {counted(found.lost, 'seed')}."
        yield Remark(f"{lacking} A difference is shown only if it holds whatever those would be.", True)
    if first.decisive.lost_sentences or second.decisive.lost_sentences:
        yield Remark(
            "Shapes are compared on the sentences where both have a tree. "
            "A difference is shown only if it holds whatever the other trees would be.",
            True,
        )
    if first.design.repeats_guessed or second.design.repeats_guessed:
        yield Remark("Which test sentences repeat was guessed from the trees.", hint="Repeat `bbench run`.")
    if other_code(first.about, second.about):
        yield Remark("The plugin's code differs between them.")


def _difference(name: str, found: Contrast) -> str:
    shown = " (shown)" if name in found.differs else ""
    return with_interval(found.differences[name]) + shown if name in found.differences else ""


def comparison_table(found: Comparisons) -> Table:
    columns: dict[Column, Callable[[Contrast], object]] = {
        Column("Difference", "text"): lambda pair: f"{pair.second.label} minus {pair.first.label}",
        **{Column(heading, "text"): partial(_difference, name) for name, heading in _MEASURES.items()},
        Column("Seeds"): lambda pair: pair.seeds,
    }
    together = {1: "it holds", 2: "both hold together"}.get(
        found.intervals, f"all {found.intervals:,} hold together"
    )
    note = f"The intervals are widened so that {together} with 95% confidence (Bonferroni)."
    title = "Differences, paired by seed"
    return tabulate(
        title, found.pairs, columns, [note], group=lambda pair: pair.first.labels.corpus, remarks=_on_contrast
    )


def origin_words(found: Explanation) -> str:
    """The named sources, corpus by corpus where those differ."""
    said = {cell.labels.corpus: words for cell, words in found.by_corpus.items()}
    if len(said) == len(found.parser.counted) and len(alike := set(said.values())) == 1:
        return alike.pop()
    return "; ".join(f"{corpus}: {words}" for corpus, words in said.items())


def _on_explanation(found: Explanation) -> Iterator[Remark]:
    words, about = " ".join(found.by_corpus.values()), found.parser.about
    if " or " in words:
        declared = about.declared.fair_decoder is not None
        hint = "`bbench run --explain` does" + (
            "." if declared else ", if the plugin declares its `fair_decoder`."
        )
        yield Remark("These runs cannot tell those sources apart.", hint="" if about.external else hint)
    if found.parser.biased and {"training", "initialisation or decoder"} <= {it.source for it in found.parts}:
        yield Remark(
            "Training's part is read through the parser's own decoder, and a fair one may reverse it.", True
        )
    if "not shown" in words:
        more = "" if about.external else "`bbench run --explain` runs enough seeds for most leans."
        yield Remark("Not shown: no single source passes its test.", hint=more)
    if "not tested" in words:
        yield Remark("Not tested: a seed or a sentence was lost, and might have changed the outcome.")


def explanation_tables(explained: Sequence[Explanation]) -> list[Table]:
    heads: dict[Column, Callable[[Explanation], str]] = {
        PARSER: lambda found: found.parser.label,
        Column("Verdict", "verdict"): lambda found: verdict_words(found.parser),
        Column("The lean comes from", "text"): lambda found: origin_words(found) or "no lean is shown",
    }
    named = [part for found in explained for part in found.named]
    parts = [part for found in explained if found.parser.biased for part in found.parts]
    corpora = list(dict.fromkeys(part.cell.labels.corpus for part in parts))
    columns: dict[Column, Callable[[Share], object]] = {
        PARSER: lambda part: part.cell.label,
        Column("Source", "text"): lambda part: part.source,
        Column("Named", "text"): lambda part: "yes" if part in named else "opposed" if part.opposed else "no",
        Column("LLP", opens=True): lambda part: mean_and_error(part.sizes["llp"]),
        Column("Signed Colless"): lambda part: mean_and_error(part.sizes["signed_colless"]),
        Column("Seeds"): lambda part: len(part.added),
        Column("p"): lambda part: "<0.0001" if part.test.p < 1e-4 else f"{part.test.p:.2g}",
    }
    note = (
        "The parts add up to the parser's own lean; ± is one standard error over seeds. A source is named if "
        "it passes the direction test, with Holm's correction at 5%, and pushes the way that the parser "
        "leans. It is opposed if it moves the two metrics opposite ways. One that is not named may still add "
        "something."
    )
    parts.sort(key=lambda part: corpora.index(part.cell.labels.corpus))
    tables = [
        tabulate("Where a lean comes from", explained, heads, remarks=_on_explanation),
        tabulate(
            "What each source adds", parts, columns, [note], group=lambda it: it.cell.labels.corpus, keys=2
        ),
    ]
    return [table for table in tables if table.rows]
