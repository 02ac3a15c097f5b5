"""How the authors' PRPN repeats a native run, for `bbench fidelity`. Its batches need no feeding."""

from collections.abc import Iterator, Sequence
from typing import Any, ClassVar

import torch
from torch import Tensor
from torch.nn.functional import pad

from bbench import Corpus, Run
from bbench.fidelity import Case, Counterpart, Mask, Replay, random_corpus
from bbench.native import Weights
from bbench.upstream.session import Session
from bbench_prpn.training import Prpn

BATCH_NORMS = {"convolution.norm": "parser.gate.2", "predictor.norm": "predictor.ffd.2"}
SMALL = {"emsize": 7, "nhid": 10, "batch_size": 4}
SOFT = SMALL | {"hard": False, "tied": False, "nlayers": 3, "nslots": 4, "nlookback": 2, "resolution": 0.7}
SOFT |= {"dropout": 0.1, "idropout": 0.3, "rdropout": 0.5, "min_count": 1}
SHALLOW = SMALL | {"nlayers": 1, "nslots": 2, "nlookback": 9, "dropout": 0.5, "idropout": 0, "min_count": 2}


class PrpnCounterpart(Counterpart):
    frozen: ClassVar = {"lr": 0}
    inert = ("convolution.bias", "predictor.bias")  # a batch norm follows each

    def cases(self) -> list[Case]:
        every_length = random_corpus(n for n in range(1, 21) for _ in range(2))
        mixed = random_corpus([1, 20, 7, 3, 2, 9, 5, 4, 6])  # the last sentence fills no batch
        short = random_corpus([2, 6, 3, 5, 1, 4, 7, 3, 4])
        # Both rates make some epochs worse than the best, one by noise and one by overshooting.
        creeping = {"lr": 1e-4, "batch_size": 4}
        schedule = {"lr": 0.3, "lr_decay": 0.3, "weight_decay": 0.01, "clip": 0.1}
        return [
            Case(1, "lengths 1 to 20", every_length, {"batch_size": 2}),
            Case(1, "mixed lengths", mixed, {"batch_size": 4}),
            Case(1, "soft, untied, 3 layers", mixed, SOFT),
            Case(1, "2 slots, 1 layer, 1 batch", mixed, SHALLOW | {"batch_size": 9}),
            Case(2, "mixed lengths, falling rate", short, creeping, epochs=10),
            Case(2, "soft, untied, other rates", short, SOFT | schedule, epochs=10),
            Case(3, "mixed lengths", random_corpus([2, 3, 4, 5] * 24, [10] * 10), {"batch_size": 16}, 4),
        ]

    def native(self, corpora: Sequence[Corpus], runs: Sequence[Run], dtype: torch.dtype) -> Prpn:
        return Prpn(corpora, runs, dtype)

    def weights(self, session: Session, theirs: Weights) -> Weights:
        options = session.job["options"]
        gates = torch.arange(4 * options["nhid"]).view(4, -1)[[0, 1, 3, 2]].flatten()  # our candidate is last

        def linear(name: str, source: str, order: Tensor | slice = slice(None)) -> Weights:
            return {
                name: theirs[f"{source}.weight"][order].T,
                f"{name}.bias": theirs[f"{source}.bias"][order],
            }

        def norm(name: str, source: str, order: Tensor | slice = slice(None)) -> Weights:
            scale, shift = theirs[f"{source}.gamma"], theirs[f"{source}.beta"]
            return {f"{name}.norm.scale": scale[order], f"{name}.norm.shift": shift[order]}

        ours = {
            "embedding": theirs["encoder.weight"],
            "output.bias": theirs["decoder.bias"],
            "convolution": theirs["parser.gate.1.weight"].permute(2, 1, 0).flatten(0, 1),
            "convolution.bias": theirs["parser.gate.1.bias"],
            "distance": theirs["parser.gate.5.weight"].flatten(),
            "distance.bias": theirs["parser.gate.5.bias"],
            **linear("predictor.key", "predictor.projector_pred.1"),
            **linear("predictor", "predictor.ffd.1"),
        }
        if not options["tied"]:
            ours["output"] = theirs["decoder.weight"]
        for name, source in BATCH_NORMS.items():
            ours |= {f"{name}.scale": theirs[f"{source}.weight"], f"{name}.shift": theirs[f"{source}.bias"]}
        for layer in range(options["nlayers"]):
            name, cell = f"reader{layer}", f"reader.{layer}.memory_rnn"
            ours |= linear(f"{name}.key", f"reader.{layer}.projector_summ.1")
            ours |= norm(f"{name}.cell", f"{cell}.c_norm")
            for part, source in (f"{name}.input", f"{cell}.ih"), (f"{name}.hidden", f"{cell}.hh"):
                ours |= linear(part, f"{source}.0", gates) | norm(part, f"{source}.1", gates)
        return ours

    def statistics(self, model: Any) -> Weights:
        return {
            f"{name}.{ours}": model.get_buffer(f"{source}.running_{theirs}")
            for name, source in BATCH_NORMS.items()
            for ours, theirs in (("mean", "mean"), ("variance", "var"))
        }

    def masks(self, replay: Replay, ids: Tensor, mask: Mask) -> Iterator[Tensor]:
        options = replay.run.options
        size, layers = options.nhid, range(options.nlayers)

        def over_words(name: str, features: int) -> Tensor:
            return mask(name, (*ids.shape, features))

        yield pad(over_words("distance.input", options.emsize).permute(1, 2, 0), [options.nlookback, 0])
        yield over_words("distance.hidden", size).permute(1, 2, 0)
        yield torch.cat([mask(f"reader{layer}.recurrent", (1, size)) for layer in layers])
        for t in range(len(ids)):
            for layer in layers:
                inputs = size if layer else options.emsize
                yield over_words(f"reader{layer}.key.before", inputs + size)[t]
                yield over_words(f"reader{layer}.key.after", size)[t]
                yield over_words(f"reader{layer}.input", inputs)[t]
            yield over_words("predictor.key.before", size)[t]
            yield over_words("predictor.key.after", size)[t]
        yield over_words("predictor.input", 2 * size).flatten(0, 1)
        yield over_words("output", options.emsize).flatten(0, 1)


COUNTERPART = PrpnCounterpart()
