"""One cell's runs: which seeds it has, how they came about, and whether they trained."""

from dataclasses import dataclass
from functools import cached_property

from bbench.analysis.standing import Standing
from bbench.corpora.sentence_kinds import unpacked
from bbench.results.description import StoredCell
from bbench.results.migration import likely_repeats
from bbench.results.records import repeats_itself
from bbench.statistics.origins import loss_rose
from bbench.statistics.verdicts import Design
from bbench.trees.forest import Forest, Integers


@dataclass(eq=False)
class CellRuns(StoredCell):
    standing: Standing
    family: int  # how many of its parser's cells share Holm's correction
    reverse: StoredCell | None  # the cell of the reversed corpus, which repeats the same sentences

    @property
    def seeds(self) -> int:
        return len(self.runs)

    @cached_property
    def errors(self) -> dict[int, str]:
        return {record.seed: record.error or "" for record in self.records if record.status == "failed"}

    @cached_property
    def planned(self) -> list[int]:
        seeds = {record.seed for record in self.records}
        if not self.design.deterministic:
            seeds.update(*(plan.range for plan in self.plans))
        return sorted(seeds)

    @property
    def missing(self) -> int:
        return len(self.planned) - len(self.records)

    def paired_seeds(self, other: "CellRuns") -> list[tuple[int, int]]:
        """The seeds that both planned. A deterministic cell's first run stands for any seed."""

        def run_for(cell: CellRuns, seed: int) -> int:
            return cell.runs[0].seed if cell.design.deterministic else seed

        planned = [set(cell.planned) for cell in (self, other) if not cell.design.deterministic]
        seeds = sorted(set.intersection(*planned)) if planned else [0]
        return [(run_for(self, seed), run_for(other, seed)) for seed in seeds]

    @cached_property
    def lengths(self) -> Integers:
        """Of the test sentences."""
        return Forest.of(self.runs[0].trees if self.runs else None).lengths

    @property
    def left_out(self) -> int:
        """Test sentences with no shape."""
        return int((self.lengths < 3).sum())

    @property
    def _directions(self) -> list[StoredCell]:
        return sorted(filter(None, (self, self.reverse)), key=lambda cell: cell.about.id)

    @property
    def _repeats_guessed(self) -> bool:
        unstated = all(cell.about.stated_repeats is None for cell in self._directions)
        return unstated and not self.about.arbitrary_words

    @cached_property
    def repeats(self) -> tuple[int, ...]:
        """The test sentences that repeat an earlier one."""
        cells = self._directions
        if not self._repeats_guessed:
            stated = [cell.about.stated_repeats for cell in cells if cell.about.stated_repeats is not None]
            return tuple(stated[0]) if stated else ()
        forests = [run.trees or run.untrained_trees for cell in cells for run in cell.records]
        known = list(filter(None, [*forests, *(cell.about.gold for cell in cells)]))
        return likely_repeats(known) if known else ()

    @cached_property
    def design(self) -> Design:
        one_system = self.about.external and repeats_itself(self.runs)  # it met one naming of the words
        shaped = self.lengths > 2
        sampled = (one_system or not self.about.arbitrary_words) and int(shaped.sum()) > 1
        kinds = self.about.kinds if self.runs else {}
        return Design(
            sequential=any(plan.sequential for plan in self.plans),
            sampled=sampled,
            deterministic=sampled and not self.errors and repeats_itself(self.runs),
            family=self.family,
            repeats_guessed=sampled and self._repeats_guessed,
            kinds={kind: unpacked(bits, len(shaped))[shaped] for kind, bits in kinds.items()},
        )

    @property
    def fixed(self) -> bool:
        """Whether it is one system from elsewhere, which has no seeds."""
        return self.about.external and self.design.deterministic

    @cached_property
    def mirrored(self) -> bool:
        """Whether it is a twin ensemble whose trees are the mirror images of those for the reversed corpus.

        Palindromes are their own reverse. There the votes are symmetric, and so is the draw of each tie.
        """
        if not (self.about.averaged and self.about.averaged.mirrored and self.reverse):
            return False
        if self.own_reverse:
            return True
        theirs = {run.seed: Forest.of(run.trees) for run in self.reverse.runs}
        return {run.seed: Forest.of(run.trees).mirror() for run in self.runs} == theirs

    @property
    def own_reverse(self) -> bool:
        return self.standing.twin_id == self.about.id

    @property
    def one_outcome(self) -> bool:
        return self.seeds > 1 and all(run.trees == self.runs[0].trees for run in self.runs)

    @property
    def read_by_some(self) -> list[str]:
        """What only some of its runs imported."""
        loaded = [set(run.provenance.loaded) for run in self.runs if run.provenance.loaded is not None]
        return sorted(set.union(*loaded) - set.intersection(*loaded)) if loaded else []

    @property
    def trained(self) -> bool:
        return any(run.steps for run in self.runs)

    @property
    def learned(self) -> bool:
        """Whether it trained. A program that prints no losses has no steps, so its trees have to tell."""
        changed = (run.untrained_trees and run.untrained_trees != run.trees for run in self.runs)
        return self.trained or any(changed)

    @property
    def idle(self) -> bool:
        """Whether it is known to have taken no training step."""
        return bool(self.runs) and not (self.learned or self.about.external)

    @cached_property
    def unchanged(self) -> bool:
        """Whether it trained, and no run's trees changed."""
        return self.trained and all(run.trees == run.untrained_trees for run in self.runs)

    @property
    def loss_rose(self) -> int:
        """In how many seeds, if that is a quarter of them or more."""
        count = sum(loss_rose(run.losses, self.about.warmup) for run in self.runs)
        return count if 4 * count >= self.seeds else 0
