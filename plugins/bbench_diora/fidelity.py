"""How the authors' DIORA repeats a native run, for `bbench fidelity`."""

from collections.abc import Sequence
from itertools import chain, count
from typing import Any, ClassVar

import torch

from bbench import Corpus, Run
from bbench.fidelity import Case, Counterpart, Replay, random_corpus
from bbench.native import Weights
from bbench.upstream.session import Session
from bbench_diora.training import Diora

OTHER_OPTIONS = {"hidden_dim": 7, "negatives": 5, "negative_power": 2, "margin": 0.3, "max_length": 6}


class DioraCounterpart(Counterpart):
    frozen: ClassVar = {"lr": 0}

    def cases(self) -> list[Case]:
        every_length = random_corpus(n for n in range(1, 21) for _ in range(2))
        mixed = random_corpus([2, 3, 5, 4, 8, 6] * 4)  # each length leaves a partial batch
        small = {"batch_size": 3}
        return [
            Case(1, "lengths 1 to 20", every_length, {"batch_size": 2}),
            Case(1, "other options", mixed, small | OTHER_OPTIONS),
            Case(2, "mixed lengths", mixed, small, epochs=4),
            Case(2, "other options", mixed, small | OTHER_OPTIONS | {"lr": 0.05, "clip": 0.5}, epochs=5),
            Case(3, "mixed lengths", random_corpus([2, 3, 4, 5] * 22, [10] * 10), epochs=4),
        ]

    def native(self, corpora: Sequence[Corpus], runs: Sequence[Run], dtype: torch.dtype) -> Diora:
        return Diora(corpora, runs, dtype)

    def weights(self, session: Session, theirs: Weights) -> Weights:
        ours = {
            "input": theirs["embed.mat"].T,
            "output": theirs["reconstruct_loss.mat"].T,
            "leaf": theirs["diora.inside_compose_func.W"].T,
            "root.h": theirs["diora.root_vector_out_h"],
            "root.c": theirs["diora.root_vector_out_c"],
        }
        for side in ("inside", "outside"):
            ours[side] = theirs[f"diora.{side}_compose_func.U"].T
            ours[f"{side}.bias"] = theirs[f"diora.{side}_compose_func.B"]
            ours[f"{side}.bilinear"] = theirs[f"diora.{side}_score_func.mat"]
        return ours

    def feed(self, replay: Replay) -> None:
        """The authors' loop counts the steps, and their sampler's weights choose the negatives."""
        session = replay.session
        batches = chain.from_iterable(replay.native.epoch_batches(0) for _ in count())

        @session.wrap(session.module("diora.net.trainer").Trainer, "step")
        def step(original: Any, trainer: Any, batch: dict[str, Any], **mode: Any) -> Any:
            if mode.get("train", True):
                batch = batch | {"sentences": torch.from_numpy(next(batches))}
            return original(trainer, batch, **mode)

        def negatives(sampler: Any, wanted: int) -> Any:
            return replay.draws.distinct("negatives", wanted, torch.from_numpy(sampler.dist)[None])[0].numpy()

        session.replace(session.module("diora.blocks.negative_sampler").NegativeSampler, "sample", negatives)

        # Their chart, and the model that their parsing script builds, are always float32.
        @session.wrap(session.module("diora.net.diora").Chart, "__init__")
        def chart(original: Any, *args: Any, **kwargs: Any) -> None:
            original(*args, **kwargs | {"dtype": replay.dtype})

        @session.wrap(session.module("diora.net.trainer").Net, "__init__")
        def net(original: Any, model: Any, *args: Any, **kwargs: Any) -> None:
            original(model, *args, **kwargs)
            model.to(replay.dtype)


COUNTERPART = DioraCounterpart()
