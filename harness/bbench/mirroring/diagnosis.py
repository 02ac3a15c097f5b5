"""Once two runs have parted in training: on which sentence, at which line, and might chance explain it?"""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from bbench.mirroring.moves import listed
from bbench.mirroring.runs import Divergence, Failed
from bbench.mirroring.subject import Ends, SmallText, Unknown, Weights
from bbench.mirroring.texts import SHORT
from bbench.mirroring.twin_runs import FIRST_EPOCHS, Pair, TwinRuns

if TYPE_CHECKING:
    pass

DRAW_ADVICE = (
    "bbench can mirror the ties of its own decoders, and a whole array of independent draws along the "
    "sentence, from torch or NumPy and not in a loader's worker. Draw in that way, or leave the draws out."
)
_VOCABULARY_ADVICE = (
    "The parser seems to number words in their order of appearance, as `most_common` does. That alone would "
    "part the two runs, so sort its vocabulary and check again."
)


class Diagnosis:
    def __init__(self, twins: TwinRuns) -> None:
        self.twins = twins
        self.runner = twins.runner

    def _repeats_itself(self, pair: Pair, epoch: int) -> bool:
        """Whether a run stays with itself up to that epoch, after a nudge of the size of rounding."""
        rng = np.random.default_rng(0)

        def nudged(weights: Weights) -> Weights:
            return {
                name: array * (1 + 2e-16 * rng.integers(-1, 2, array.shape))
                for name, array in weights.items()
            }

        original = replace(pair.original, parsed={})
        difference = self.runner.following(original, pair.text, pair.seed, pair.epochs, nudged).difference
        return difference is None or difference.epoch > epoch

    def _parts(self, text: SmallText, pair: Pair) -> bool:
        """Whether the two runs on this smaller text differ too."""
        with suppress(Failed):
            return self.twins.pair(text, pair.seed, pair.epochs).twin.difference is not None
        return False

    def _narrowed(self, pair: Pair) -> SmallText | None:
        """The shortest training sentences that are enough to part the two runs, if some are."""
        plain = self.twins.texts.plain(SHORT)
        if pair.text.name.startswith("plain") or self._parts(plain, pair):
            return plain
        for group in self.twins.texts.by_length(pair.text):
            if self._parts(group, pair):
                singles = map(self.twins.texts.repeated, dict.fromkeys(map(tuple, group.train)))
                return next((single for single in singles if self._parts(single, pair)), group)
        return None

    def _trees_differ(self, text: SmallText) -> bool:
        """Whether untrained trees already do, on sentences like the text's that do not provoke ties."""
        pair = self.twins.pair(
            text._replace(name=f"{text.name}-parsed", test=text.train), 0, 0, ["untrained"]
        )
        return 4 * len(pair.unmirrored("untrained")) > len(text.train)

    def _located(self, text: SmallText, pair: Pair, difference: Divergence) -> Ends:
        said = f"In epoch {difference.epoch}, {difference.what}."
        is_plain = text.name.startswith("plain")
        example = None if is_plain else text.test[0]
        if not is_plain:
            words = len(text.test[0])
            said = (
                f"The two runs agree on short plain sentences, but not on this one of {words} words. {said}"
            )
        if not (self.twins.has_weights and self.runner.watch):
            return Ends("training", said, example)
        from bbench.mirroring.tracing import described

        trace = self.twins.taped(text, max(difference.epoch, FIRST_EPOCHS), pair.epochs)
        in_parsing, in_loss = trace.trouble(self.twins.moves)
        sites = {step.site for step in in_loss}
        in_model = [step for step in in_parsing if step.site in sites]
        if in_model or self._trees_differ(text):
            first = next(iter(in_model or in_parsing or in_loss), None)
            found = f" The first tensor that differs comes from {described(first)}." if first else ""
            return Ends("model", said + found, example)
        if not in_loss:
            suspects = "dropout and the update" if self.runner.chance.steadied_dropout else "the update"
            return Ends("training", f"{said} The first step's loss agrees, so look at {suspects}.", example)
        place = described(in_loss[0])
        if trace.varies_by_seed(in_loss[0], self.twins.texts.repeated(text.test[0])):
            return Unknown(f"Training draws random numbers that reach {place}. {DRAW_ADVICE}")
        parsing_sites = {step.site for step in trace.parsing.twin.tape.steps}
        where = "model" if in_loss[0].in_layer and in_loss[0].site not in parsing_sites else "training"
        return Ends(where, f"{said} The first tensor that differs comes from {place}.", example)

    def _explained(self, pair: Pair, difference: Divergence) -> Ends:
        if not self._repeats_itself(pair, difference.epoch):
            return Unknown(
                "Two runs on the same text differ too, so no comparison is exact. Either the parser draws "
                "numbers that do not come from its seed, or it magnifies rounding. Try a lower learning rate."
            )
        if text := self._narrowed(pair):
            return self._located(text, pair, difference)
        said = (
            "The two runs agree on sentences of any one length, but not when lengths are mixed. "
            f"In epoch {difference.epoch}, {difference.what}. Look at how batches are made, and whether "
            "padding reaches the words."
        )
        if sites := sorted(self.runner.chance.guessed):
            return Unknown(
                f"{said} Or bbench may be unable to mirror the draws at {listed(sites)} in a padded batch. "
                "To tell, give each batch one length, or leave those draws out."
            )
        return Ends("training", said)

    def _numbers_words_in_order(self) -> bool:
        """Whether the same words get other rows of an embedding, once the training text is reversed."""
        words = self.twins.texts.plain_words
        text = self.twins.texts.repeated(words)._replace(
            name="numbering", test=[[words[0], words[0], words[1]]]
        )
        with suppress(Failed):
            return (
                bool(self.twins.has_weights and self.runner.watch)
                and self.twins.taped(text, 1, 1).reads_other_rows
            )
        return False

    def of(self, pair: Pair, difference: Divergence) -> Ends:
        end = self._explained(pair, difference)
        if end.where and self._numbers_words_in_order():
            return Ends(end.where, f"{end} {_VOCABULARY_ADVICE}", end.example)
        return end
