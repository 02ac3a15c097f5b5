"""What the check found, as data and in words."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from textwrap import fill
from typing import Any

from bbench.mirroring import moves
from bbench.mirroring.subject import SymmetryFinding
from bbench.trees.tree import Tree
from bbench.util.wording import counted, listed

_WIDTH = 80
_PLACES = {
    "initialisation": "at initialisation",
    "model": "in the model",
    "training": "in training",
    "parsing": "in parsing",
}


def _paragraph(content: str, label: str = "") -> str:
    first = f"  {label}"
    return fill(
        content, _WIDTH, initial_indent=first, subsequent_indent=" " * len(first), break_on_hyphens=False
    )


@dataclass(frozen=True)
class ParserSymmetry:
    """One parser's outcome. docs/symmetry.md describes the fields."""

    label: str
    corpus: str
    finding: SymmetryFinding
    words: Sequence[str] | None  # the example's
    command: str  # the command that measures its lean

    @property
    def outcome(self) -> str:
        return self.finding.outcome

    @property
    def where(self) -> str | None:
        return self.finding.where

    @property
    def mirror(self) -> list[str]:
        return self.finding.mirror

    @property
    def example(self) -> str | None:
        return None if self.words is None else " ".join(self.words)

    @property
    def trees(self) -> list[str | None] | None:
        """The example's tree, and that of its reverse."""
        if self.words is None or self.finding.trees is None:
            return None
        return [
            None if spans is None else Tree(len(words), spans).brackets(words)
            for spans, words in zip(self.finding.trees, (self.words, self.words[::-1]), strict=True)
        ]

    @property
    def reason(self) -> str:
        """For a symmetric parser, the sentences that a paper can quote."""
        if self.outcome != "symmetric":
            return self.finding.reason
        parts = ["initialisation"] * bool(self.mirror) + ["training"] * bool(self.finding.tried["sentences"])
        commute = f"{listed([*parts, 'parsing'])} commute{'' if parts else 's'}"
        altered = f" It ran {listed(self.finding.altered)}." if self.finding.altered else ""
        if (steps := self.finding.tried["steps"]) > self.finding.tried["epochs"]:
            altered += f" Its longest run took {counted(steps, 'step')}."
        if unpinned := self.finding.tried.get("unpinned"):
            altered += (
                f" The initial values of {counted(unpinned, 'tensor')} were compared only statistically."
            )
        return (
            f"In bbench's symmetry check of {self.label}, {commute} with reversing the text. So, as far as "
            f"the check reaches, the parser has no lean of its own. It tried {self._trials()}.{altered}"
        )

    def _trials(self) -> str:
        tried, trials = self.finding.tried, []
        if tried["sentences"]:
            sentences = counted(tried["sentences"], "sentence")
            trials.append(f"{counted(tried['first_epochs'], 'epoch')} on {sentences} of {self.corpus}")
        if tried["epochs"] > tried["first_epochs"]:
            trials.append(f"{tried['epochs']} epochs on a few of up to {tried['late_longest']} words")
        ties = f" ({tried['ties']} with provoked ties)" if tried["ties"] else ""
        return listed([*trials, f"{counted(tried['trees'], 'tree')} of up to {tried['longest']} words{ties}"])

    def as_json(self) -> dict[str, Any]:
        fields = "label", "outcome", "where", "mirror", "example", "trees", "reason", "corpus"
        finding = self.finding
        return {name: getattr(self, name) for name in fields} | {
            "passed": finding.passed,
            "tried": finding.tried,
            "altered": finding.altered,
            "idle_weights": finding.idle_weights,
        }

    def _lines(self) -> Iterator[str]:
        yield f"{self.label}: {self.outcome} {_PLACES.get(self.where or '', '')}".rstrip()
        yield _paragraph(self.reason[:1].upper() + self.reason[1:] if self.trees else self.reason)
        if self.trees:
            yield _paragraph(self.trees[0] or f"no tree for: {self.example}", "Sentence: ")
            yield _paragraph(self.trees[1] or "no tree", "Reversed: ")
        elif self.example:
            yield _paragraph(self.example, "Sentence: ")
        if self.outcome == "symmetric":
            yield _paragraph("; ".join(self.mirror) or "no weight needs to move", "Mirror: ")
            if self.finding.idle_weights:
                yield _paragraph(f"Training never changed {moves.listed(self.finding.idle_weights)}.")
            return
        if self.mirror and self.where != "model":
            yield _paragraph("; ".join(self.mirror), "Mirror: ")
        if self.finding.passed:
            parts = ["the model" if part == "model" else part for part in self.finding.passed]
            yield _paragraph(f"The symmetry holds for {listed(parts)}.")
        if self.outcome == "broken":
            yield _paragraph(
                "This is no proof of a lean. `--preset audit` can settle that, and this measures it:"
            )
        else:
            yield _paragraph("`--preset audit` can still test for a lean, and this measures it:")
        yield f"    {self.command}"

    def __str__(self) -> str:
        return "\n".join(self._lines())


@dataclass(frozen=True)
class SymmetryResults:
    parsers: list[ParserSymmetry]

    @property
    def symmetric(self) -> bool:
        """Whether every parser is."""
        return all(parser.outcome == "symmetric" for parser in self.parsers)

    def as_json(self) -> dict[str, Any]:
        return {"parsers": [parser.as_json() for parser in self.parsers]}

    def __str__(self) -> str:
        return "\n\n".join(map(str, self.parsers))
