"""How the authors' URNNG repeats a native run, for `bbench fidelity`."""

from collections import deque
from collections.abc import Iterator, Sequence
from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor

from bbench import Corpus, Run
from bbench.fidelity import Case, Counterpart, Mask, Replay, random_corpus
from bbench.native import Weights
from bbench.upstream.session import Session
from bbench_urnng.inference import FIRST_WORD
from bbench_urnng.training import Urnng

SMALL = {"w_dim": 9, "h_dim": 9, "q_dim": 6, "samples": 3, "batch_size": 2}
DEEP = SMALL | {"num_layers": 3, "dropout": 0.3, "param_init": 0.6, "min_count": 1, "max_length": 5}
SHALLOW = SMALL | {"num_layers": 1, "dropout": 0, "kl_warmup": 0, "min_count": 3}
RATES = {"lr": 0.4, "action_lr": 0.3, "q_lr": 0.01, "max_grad_norm": 2, "q_max_grad_norm": 0.1}
DECAY = {"validation": "train-loss", "min_epochs": 4, "decay": 0.4, "min_lr": 0.02}


class UrnngCounterpart(Counterpart):
    frozen: ClassVar = {"lr": 0, "action_lr": 0, "q_lr": 0}
    inert = ("q.score.bias",)  # every tree has the same number of spans

    def cases(self) -> list[Case]:
        every_length = random_corpus(n for n in range(1, 21) for _ in range(2))
        mixed = random_corpus([1, 3, 6, 2, 3, 5, 3, 5])  # with a skipped batch and partial ones
        two_batches = random_corpus([3, 4, 3, 4])
        later = {"kl_warmup": 3, "train_q_epochs": 3}
        return [
            Case(1, "lengths 1 to 20", every_length, {"batch_size": 2, "samples": 3}),
            Case(1, "3 layers, both objectives", mixed, DEEP, epochs=2),
            Case(1, "1 layer, no dropout", mixed, SHALLOW),
            Case(2, "mixed lengths", mixed, {"batch_size": 2}, epochs=4),
            Case(2, "other rates and epochs", mixed, DEEP | RATES | later, epochs=5),
            Case(2, "validation=train-loss", two_batches, SMALL | RATES | DECAY | {"train_q_epochs": 7}, 30),
            Case(2, "lr below min_lr", two_batches, SMALL | DECAY | {"lr": 0.01}, epochs=4),
            Case(3, "mixed lengths", random_corpus([1, 3, 4, 5] * 3, [10] * 10), {"batch_size": 3}, 4),
        ]

    def native(self, corpora: Sequence[Corpus], runs: Sequence[Run], dtype: torch.dtype) -> Urnng:
        return Urnng(corpora, runs, dtype)

    def weights(self, session: Session, theirs: Weights) -> Weights:
        options = session.job["options"]
        size = options["h_dim"]
        # They number the words as they meet them, and we in the corpus's order.
        ids = session.module("data").Dataset(session.shared["train_file"]).word2idx
        words = [*range(FIRST_WORD), *(ids[word] for word in sorted(filter(str.isdigit, ids), key=int))]
        ours = {
            "embedding": theirs["emb.weight"][words],
            "word.bias": theirs["vocab_mlp.1.bias"][words],
            "tree": theirs["tree_rnn.linear.weight"].T,
            "tree.bias": theirs["tree_rnn.linear.bias"],
            "action": theirs["action_mlp_p.1.weight"][0],
            "action.bias": theirs["action_mlp_p.1.bias"],
            "q.position": theirs["q_pos_emb.weight"],
            "q.span": theirs["q_binary.0.weight"].T,
            "q.span.bias": theirs["q_binary.0.bias"],
            "q.norm.scale": theirs["q_binary.2.weight"],
            "q.norm.shift": theirs["q_binary.2.bias"],
            "q.score": theirs["q_binary.4.weight"][0],
            "q.score.bias": theirs["q_binary.4.bias"],
        }
        for layer in range(options["num_layers"]):
            name, source = f"stack{layer}", f"stack_rnn.linears.{layer}"
            ours[f"{name}.input"], ours[f"{name}.hidden"] = theirs[f"{source}.weight"].T.split(size)
            ours[f"{name}.input.bias"] = theirs[f"{source}.bias"]
        gates = torch.arange(4 * options["q_dim"]).view(4, -1)[[0, 1, 3, 2]].flatten()  # candidate last
        for way, ending in ("forward", "l0"), ("backward", "l0_reverse"):
            for part, source in ("input", "ih"), ("hidden", "hh"):
                ours[f"q.{way}.{part}"] = theirs[f"q_leaf_rnn.weight_{source}_{ending}"][gates].T
                ours[f"q.{way}.{part}.bias"] = theirs[f"q_leaf_rnn.bias_{source}_{ending}"][gates]
        return ours

    def masks(self, replay: Replay, ids: Tensor, mask: Mask) -> Iterator[Tensor]:
        options = replay.run.options
        sentences, n, size = len(ids), ids.shape[1] - 2, options.h_dim
        by_word, by_step = ((count, sentences * options.samples, size) for count in (n + 1, 2 * n + 1))
        upper_layers = range(1, options.num_layers if options.dropout else 1)

        def unread(*shape: int) -> Tensor:
            """For values that the authors' code computes and never uses."""
            return torch.zeros(shape, dtype=replay.dtype)

        yield mask("start", (1, sentences, size))[0]
        yield unread(sentences, n + 1, size)
        yield mask("q.words", (sentences, n + 2, size))
        yield mask("q.positions", (sentences, n + 2, size))
        spans, (first, last) = unread(sentences, n, n, 2 * options.q_dim), torch.triu_indices(n, n)
        spans[:, first, last] = mask("q.spans", (sentences, len(first), 2 * options.q_dim))
        yield spans
        yield from (mask(f"stack{layer}", by_step)[0] for layer in upper_layers)
        yield mask("words", by_word).transpose(0, 1)
        for step in range(1, 2 * n + 1):
            yield from (mask(f"stack{layer}", by_step)[step] for layer in upper_layers)
        yield from (unread(*by_step[1:]) for _ in upper_layers)  # the state after the last reduce
        yield mask("action.state", by_step).transpose(0, 1)
        yield mask("word.state", by_word).transpose(0, 1)

    def feed(self, replay: Replay) -> None:
        """The authors' own split probabilities turn the native uniform numbers into trees."""
        session, order = replay.session, replay.run.rng("batch order")
        session.replace(np.random, "permutation", order.permutation)
        trees: deque[Tensor] = deque()  # each remaining tree's uniform numbers, by native node
        spans: deque[tuple[int, int]] = deque()  # the current tree's unsplit spans, as node and width

        @session.wrap(session.module("TreeCRF").ConstituencyTreeCRF, "_sample")
        def sample(original: Any, crf: Any, scores: Tensor, *args: Any) -> Any:
            trees.extend(replay.draws.uniform("trees", (len(scores), scores.shape[1] - 1))[0])
            return original(crf, scores, *args)

        def choose(probabilities: Tensor, count: int) -> Tensor:
            """They split breadth first; native nodes are numbered children first."""
            node, width = spans.popleft() if spans else (len(trees[0]) - 1, len(trees[0]) + 1)
            left = 1 + int((probabilities.cumsum(0)[:-1] <= trees[0][node]).sum())
            right = width - left
            spans.extend(child for child in ((node - right, left), (node - 1, right)) if child[1] > 1)
            if not spans:
                trees.popleft()
            return torch.tensor([left - 1])

        session.replace(torch, "multinomial", choose)


COUNTERPART = UrnngCounterpart()
