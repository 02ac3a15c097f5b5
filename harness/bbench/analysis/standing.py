"""Whether a cell counts toward its parser's overall verdict, and why. Nothing else decides that."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

from bbench.analysis.versions import Cells, by_parser, mixed_code, overtaken, superseded
from bbench.corpora.kinds import weighted
from bbench.results.description import Description

_REPEAT = "Repeat the command to run them again."
SUPERSEDED = "Superseded: its code, defaults or input have changed since. No overall verdict counts it."
ONE_NAMING = (
    "These runs are not used for a verdict. All their seeds had one naming of the words, so one accident may "
    f"be counted many times. {_REPEAT}"
)
UNCONFIRMED = (
    "No overall verdict counts these runs. An earlier release resumed them, though the plugin gave other "
    f"results each time. {_REPEAT}"
)
OVERTAKEN = (
    "No overall verdict counts these runs. A version that they superseded has run since, so either may be "
    f"today's. {_REPEAT}"
)


@dataclass(frozen=True)
class Standing:
    #: It counts; it is the reverse of a cell that does; a lean may be its data's; or it is not current.
    kind: Literal["counts", "reverse", "data", "not current"]
    reason: str = ""  # why it does not count
    superseded: bool = False  # whether that reason is that later runs replace it
    flaw: str | None = None  # why it has no verdict even of its own
    twin_id: str | None = None  # the same parser's cell on the reversed corpus
    leads: bool = False  # whether it is the one of those two that stands for both

    @property
    def current(self) -> bool:
        return self.kind != "not current"

    @property
    def counts(self) -> bool:
        return self.kind == "counts"

    @property
    def in_the_verdict(self) -> bool:
        """Whether an overall verdict rests on its runs."""
        return self.kind in ("counts", "reverse")

    @property
    def read_forward(self) -> bool:
        """Whether it is current, and no other cell's reverse."""
        return self.kind in ("counts", "data")


def _pairs(cells: Cells) -> dict[str, str]:
    """One parser's forward cells with their reverses: by content, as a file may change between two runs."""
    by_content = {cell.corpus_hash: cell for cell in cells}
    pairs = [(by_content[it], cell) for cell in cells for it in sorted(cell.reverses) if it in by_content]
    # Reversing `ngram` at w gives `ngram` at 2 − w, up to the naming.
    specs = ((weighted(cell.corpus), cell) for cell in cells)
    ngrams = {(it.written(weight=False), it.w): cell for it, cell in specs if it and it.kind == "ngram"}
    pairs += [
        (cell, ngrams[name, 2 - w]) for (name, w), cell in ngrams.items() if w > 1 and (name, 2 - w) in ngrams
    ]
    found: dict[str, str] = {}
    for forward, backward in pairs:
        if {forward.id, backward.id}.isdisjoint([*found, *found.values()]):
            found[forward.id] = backward.id
    return found


def unfairness(cell: Description) -> str:
    """Why a lean on the cell's corpus need not be the parser's own, if so."""
    if not cell.facts.symmetric:
        known = "may not be" if cell.facts.symmetric is None else "is not"
        reason = f": {cell.facts.reason}" if cell.facts.reason else ""
        return f"This corpus {known} symmetric{reason}. A lean here may come from the data."
    if cell.naming == "fixed":
        return (
            "This corpus is symmetric only up to a renaming, and its words are never renamed. Unless a "
            "parser ignores names, a lean here may come from them."
        )
    return ""


def _flaws(parser: Cells) -> dict[str, str]:
    """For those of one parser's cells that can have no verdict."""
    if names := ", ".join(mixed_code(parser)[:3]):
        mixed = f"These runs are not used for a verdict. They loaded different versions of {names}. {_REPEAT}"
        return {cell.id: mixed for cell in parser}
    return {cell.id: ONE_NAMING for cell in parser if cell.naming is None}


def _standings_of(parser: Cells, folder: Cells, replaced: set[str]) -> dict[str, Standing]:
    flaws = _flaws(parser)
    lapsed = {cell.id: UNCONFIRMED for cell in parser if cell.unconfirmed}
    if overtaken(parser, folder):
        lapsed |= {cell.id: OVERTAKEN for cell in parser}
    lapsed |= flaws
    lapsed |= {cell.id: SUPERSEDED for cell in parser if cell.id in replaced}
    usable = [cell for cell in parser if cell.id not in flaws]
    pairs = _pairs([cell for cell in usable if cell.id not in lapsed])
    pairs |= _pairs([cell for cell in usable if cell.id in lapsed])
    twin_ids = pairs | {backward: forward for forward, backward in pairs.items()}

    def standing(cell: Description) -> Standing:
        twin_id = twin_ids.get(cell.id)
        leads = cell.id in pairs
        if reason := lapsed.get(cell.id):
            return Standing("not current", reason, cell.id in replaced, flaws.get(cell.id), twin_id, leads)
        if cell.fair or leads:
            return Standing("counts", twin_id=twin_id, leads=leads)
        return Standing("reverse" if twin_id else "data", unfairness(cell), twin_id=twin_id)

    return {cell.id: standing(cell) for cell in parser}


def standings(cells: Cells) -> dict[str, Standing]:
    replaced = superseded(cells)
    found: dict[str, Standing] = {}
    for parser in by_parser(cells).values():
        found |= _standings_of(parser, cells, replaced)
    return found


def lapsed_corpora(parser: Cells, folder: Cells, standing: Mapping[str, Standing]) -> list[Description]:
    """The cells that would count toward a parser's verdict if they were current, and that none replaces."""
    covered = [cell for cell in parser if standing[cell.id].in_the_verdict]
    return [
        cell
        for cell in folder
        if not standing[cell.id].current
        if standing[cell.id].leads or (cell.facts.symmetric and cell.naming != "fixed")
        if any(map(cell.asked_alike, parser)) and not any(map(cell.same_source, covered))
    ]


def lapsed_options(parser: Cells, folder: Cells, standing: Mapping[str, Standing]) -> list[Description]:
    """The cells of a parser's plugin whose options, epochs or engine only its earlier code has run with."""
    kin = [cell for cell in folder if any(map(cell.same_plugin, parser))]
    remaining = [cell for cell in kin if not standing[cell.id].superseded]
    return [
        cell
        for cell in kin
        if standing[cell.id].superseded and not (cell.ablation or cell.ensemble)
        if not any(map(cell.asked_alike, remaining))
    ]
