"""The check from start to end: find a mirror, and then try it on initialisation, training and parsing."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from math import isclose
from typing import TYPE_CHECKING

from bbench.mirroring import parsing
from bbench.mirroring.diagnosis import DRAW_ADVICE, Diagnosis
from bbench.mirroring.initialisation import Initialisation
from bbench.mirroring.moves import declared_move
from bbench.mirroring.runs import Failed, History, Runner
from bbench.mirroring.subject import Ends, SmallText, Subject, SymmetryFinding, Unknown
from bbench.mirroring.texts import BATCHES, LONGER, SHORT, Texts
from bbench.mirroring.twin_runs import FIRST_EPOCHS, Pair, TwinRuns

if TYPE_CHECKING:
    pass


class _Check:
    def __init__(self, subject: Subject, texts: Texts, epochs: int, say: Callable[[str], None]) -> None:
        self.subject = subject
        self.twins = TwinRuns(Runner(subject), texts)
        self.epochs = epochs
        self.first_epochs = min(epochs, FIRST_EPOCHS)
        self.say = say
        self.runner = self.twins.runner
        self.finding = SymmetryFinding()
        self.doubt: Unknown | None = None  # it counts only if nothing is shown to be broken

    def _first_run(self) -> History:
        """On the fewest plain sentences with which it trains."""
        failure: Unknown | None = None
        for batch in BATCHES:
            self.twins.texts = replace(self.twins.texts, batch=batch)
            try:
                history = self.runner.original(
                    self.twins.texts.plain(SHORT), 0, self.first_epochs, ["trained"]
                )
            except Failed as error:
                failure = error
                continue
            if history.moved() or not (history.final and self.subject.trains):
                return history
            failure = Unknown(
                f"Training moved no weight on {batch} sentences of {SHORT} words, so equal runs would show "
                "nothing. Check the learning rate, and lower the batch size with --set."
            )
        assert failure
        raise failure

    def _drops_batches(self) -> bool:
        """Whether it cannot train on one sentence alone."""
        text = self.twins.texts.plain(SHORT)
        try:
            single = text._replace(name="single", train=text.train[:1])
            history = self.runner.original(single, 0, self.first_epochs)
        except Failed:
            return True
        return bool(history.final) and self.subject.trains and not history.moved()

    def _prepare(self) -> None:
        """Learn how the parser draws its random numbers, and find its mirror."""
        first = self._first_run()
        sources = [self.runner.chance.sources]
        for length in SHORT, LONGER:
            self.runner.original(self.twins.texts.plain(length), 1, self.first_epochs, ["trained"])
            sources.append(self.runner.chance.sources)
        self.runner.chance.learn(*sources)
        self.twins.has_weights = bool(first.final)
        weights = sum(array.size for array in first.final.values())
        self.twins.texts = replace(self.twins.texts, weights=weights, drops_batches=self._drops_batches())
        if self.twins.has_weights and self.subject.declared_mirror:
            self.twins.moves = [declared_move(self.subject.declared_mirror, first.final)]
        elif self.twins.has_weights and not self.runner.watch:
            raise Unknown("The check needs torch 2.1 or newer, and this parser runs on an older one.")
        elif self.twins.has_weights:
            self.say("searching for its mirror")
            self.twins.moves = self.twins.taped(
                self.twins.texts.plain(SHORT), FIRST_EPOCHS, self.first_epochs
            ).search([])

    def _trained(self, text: SmallText, seed: int, epochs: int, parses: Sequence[str] = ()) -> Pair:
        pair = self.twins.pair(text, seed, epochs, parses)
        if difference := pair.twin.difference:
            self.say("finding where the two runs part")
            raise Diagnosis(self.twins).of(pair, difference)
        original, twin = pair.original.decisions, pair.twin.decisions
        for site in (
            site for site in original if not isclose(original[site], twin.get(site, 0), rel_tol=1e-9)
        ):
            self.doubt = self.doubt or Unknown(
                f"Training reads or compares a number at {site} that differs on the twin, such as one "
                "direction's loss or one side's gradient norm. It changed nothing here, but it could decide "
                "something in a longer run. Use the sum over both sides, or remove that line."
            )
        return pair

    def _compare_trees(self, pair: Pair, stage: str) -> None:
        original, twin = pair.original.parsed[stage], pair.twin.parsed[stage]
        test = pair.text.test
        places = pair.unmirrored(stage)
        if not places:
            return
        epochs = 0 if self.twins.has_weights or stage == "untrained" else pair.epochs
        examples = [test[place] for place in places]
        again = parsing.Reparsing(self.runner, pair.text, examples, original.weights, self.twins.mirror)
        if stage == "trained" and self.twins.has_weights and again.mirrors():
            epochs = pair.epochs  # training left something besides the weights, such as counts
        if not again.beyond_chance(epochs):
            cause = "Either training treats the two sides differently, or bbench missed a draw. " * bool(
                epochs
            )
            outside = " bbench found no torch weights. If it has others, declare bbench_mirror_weights."
            raise Unknown(
                f"{len(places)} of {len(test)} trees are not mirror images, but they vary by chance. "
                f"{cause}{DRAW_ADVICE}{'' if self.twins.has_weights else outside}"
            )
        where, opening = "parsing", ""
        if stage == "tied":
            opening = "With equal weights, so that scores tie, "
        elif epochs and self.subject.trains:
            where, opening = "training", "The untrained trees are mirror images, but after training "
        reason = f"{opening}{len(places)} of {len(test)} trees are not mirror images."
        raise Ends(where, reason, test[places[0]], [original.trees[places[0]], twin.trees[places[0]]])

    def _check_parsing(self, pairs: Sequence[Pair]) -> None:
        stages = [
            (pair, stage)
            for stage in ("untrained", "trained", "tied")
            for pair in pairs
            if stage in pair.original.parsed
        ]
        for pair, stage in stages:
            self._compare_trees(pair, stage)
        for pair, stage in stages:
            if gap := parsing.scores_gap(pair.original.parsed[stage], pair.twin.parsed[stage]):
                where = "parsing" if self.twins.has_weights or stage == "untrained" else "training"
                raise Ends(
                    where, f"The trees agree, but the scores that the decoder reads differ by {gap:.2g}."
                )
        for pair, stage in stages:
            if parsing.favours_a_side(pair.original.parsed[stage], pair.twin.parsed[stage]):
                raise Ends(
                    "parsing",
                    "The scores that the decoder reads give one side a tiny bonus, which wins ties.",
                )
        lengths = [
            len(ids)
            for pair, stage in stages
            for ids, tree in zip(pair.text.test, pair.original.parsed[stage].trees)
            if tree is not None
        ]
        self.finding.tried.update(trees=len(lengths), longest=max(lengths, default=0))
        self.finding.tried["ties"] = sum(len(pair.text.test) for pair, stage in stages if stage == "tied")

    def _refuse_blindness(self, whole: Pair, schedule: Pair) -> None:
        parsed = whole.original.parsed
        shaped = [spans for spans, ids in zip(parsed["trained"].trees, whole.text.test) if len(ids) > 2]
        if 2 * sum(len(spans or ()) > 1 for spans in shaped) < len(shaped):
            raise Unknown("Most of its trees are flat or missing, so their symmetry shows nothing.")
        if (
            self.subject.trains
            and not self.twins.has_weights
            and parsed["trained"].trees == parsed["untrained"].trees
        ):
            raise Unknown("Training changed no tree, so equal runs show nothing. Check its options.")
        if self.twins.has_weights and self.subject.trains and "tied" not in schedule.original.parsed:
            raise Unknown(
                "bbench could not provoke ties. It sets the weights of the last checkpoint's model to one "
                "value, and parsing then failed or read other weights. Yield the model to parse with."
            )

    def _check_training(self) -> list[Pair]:
        self._trained(self.twins.texts.plain(LONGER), 1, self.first_epochs)
        text = self.twins.texts.whole()
        if self.twins.has_weights:
            self.finding.passed = ["model"]
            self.say("drawing initial weights")
            self.finding.tried["unpinned"] = Initialisation(self.runner, text, self.twins.mirror).check()
            self.finding.passed.append("initialisation")
        else:  # only trees can show what it learned
            text = text._replace(test=[*text.test, *self.twins.texts.train])
        self.say("training on the text and its twin")
        schedule = self._trained(
            self.twins.texts.schedule(), 1, self.epochs, ["untrained", "trained", "tied"]
        )
        long = [self._trained(self.twins.texts.long(), 0, 1, ["trained"])] if self.twins.has_weights else []
        parses = ["trained"] if self.twins.has_weights else ["untrained", "trained"]
        if self.twins.has_weights and any(map(schedule.unmirrored, schedule.original.parsed)):
            parses = []  # long sentences are dear, and the short ones have settled it
        return [self._trained(text, 0, self.first_epochs, parses), schedule, *long]

    def run(self) -> None:
        self._prepare()
        whole, schedule, *_ = pairs = self._check_training()
        tried = {
            "sentences": len(whole.text.train) * self.subject.trains,
            "first_epochs": whole.original.epochs,
            "late_longest": self.twins.texts.late_longest,
            "epochs": schedule.original.epochs,
            "steps": max(whole.original.steps, schedule.original.steps),
        }
        self.finding.tried.update(tried)
        if self.twins.has_weights:
            self.finding.passed.append("training")
            moved = {*whole.original.moved(), *schedule.original.moved()}
            self.finding.idle_weights = [name for name in whole.original.final if moved and name not in moved]
        self._check_parsing(pairs)
        self._refuse_blindness(whole, schedule)
        if self.doubt:
            raise self.doubt
        self.finding.passed = ["model", "initialisation", "training", "parsing"]


def check(subject: Subject, texts: Texts, epochs: int, say: Callable[[str], None]) -> SymmetryFinding:
    checking = _Check(subject, texts, epochs, say)
    finding = checking.finding
    try:
        checking.run()
    except Ends as end:
        finding.outcome = "broken" if end.where else "unknown"
        finding.where = end.where
        finding.reason = str(end)
        finding.example = None if end.example is None else list(end.example)
        finding.trees = end.trees
        finding.passed = [part for part in finding.passed if part != end.where]
    finding.mirror = [move.words for move in checking.twins.moves]
    chance = checking.runner.chance
    if checking.twins.has_weights and checking.runner.watch:
        finding.altered.append("in float64")
    if chance.steadied_dropout:
        finding.altered.append("with fixed factors in place of dropout")
    if any(chance.mirrored.values()):
        finding.altered.append("with random draws mirrored")
    return finding
