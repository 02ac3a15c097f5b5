"""What one cell's runs show. Each part is worked out when it is first asked for."""

from dataclasses import dataclass, field
from functools import cached_property

from bbench.analysis.labels import CellLabels
from bbench.analysis.lean import Lean, twin_test, twinned
from bbench.analysis.runs import CellRuns
from bbench.analysis.scores import CellScores, scores_of
from bbench.analysis.structure import Structure
from bbench.statistics.samples import Sample
from bbench.statistics.scores import Gap
from bbench.statistics.sizes import Provisional, Sizes
from bbench.statistics.twins import Twin, joined
from bbench.statistics.verdicts import Evidence


@dataclass(eq=False)
class CellSummary(CellRuns):
    labels: CellLabels
    twin_cell: "CellSummary | None" = field(default=None, repr=False)  # the summary of `reverse`

    @property
    def label(self) -> str:
        return self.labels.cell

    @cached_property
    def lean(self) -> Lean:
        return Lean(self)

    @cached_property
    def scores(self) -> CellScores | None:
        return scores_of(self)

    @cached_property
    def structure(self) -> Structure:
        return Structure(self, self.scores)

    def twinned(self, untrained: bool = False) -> dict[int, tuple[Sample, Sample] | None]:
        return twinned(self.lean, (self.twin_cell or self).lean, untrained)

    @cached_property
    def twin(self) -> Twin | None:
        """Only the forward cell has it, or both where neither corpus was made as the other's reverse."""
        other = self.twin_cell
        if other is None or (not self.standing.leads and other.about.corpus_hash in self.about.reverses):
            return None
        return twin_test(self.lean, other.lean)

    @cached_property
    def gap(self) -> Gap | None:
        """On a treebank in its own direction, once the twin has runs."""
        if self.standing.leads and self.scores and self.twin_cell and self.twin_cell.scores:
            return self.scores.gap(self.twin_cell.scores, self.paired_seeds(self.twin_cell))
        return None

    @property
    def decisive(self) -> Evidence:
        """What it counts by."""
        return self.twin.evidence if self.twin and self.judged_with_twin else self.lean.evidence

    @property
    def judged_with_twin(self) -> bool:
        """Whether it counts by its own part, and not by its lean on this corpus alone."""
        return not self.about.fair and self.twin is not None

    @cached_property
    def sizes(self) -> Sizes:
        """Of the lean that it counts by."""
        if self.judged_with_twin:
            return Sizes(list(joined(self.twinned()).values()), self.decisive, over_sentences=True)
        samples = [self.lean.samples.get(seed) for seed in self.planned]
        return Sizes(samples, self.decisive, self.design.sampled)

    @property
    def provisional(self) -> Provisional | None:
        return (
            self.sizes.provisional if self.standing.counts and self.decisive.verdict == "undecided" else None
        )

    @property
    def settled(self) -> bool:
        """Whether `--seeds auto` needs no more seeds for it. A reversed cell leaves that to its twin."""
        if self.standing.flaw:
            return True
        judged_alone = self.about.fair or not self.twin_cell
        if judged_alone and not self.lean.evidence.settled:
            return False
        return self.twin is None or self.twin.evidence.settled
