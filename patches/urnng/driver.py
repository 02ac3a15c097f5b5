"""Run URNNG's training script, and its inference network's Viterbi decoder for the trees."""

from contextlib import suppress
from typing import Any

import torch

from bbench.upstream.patching import Fault
from bbench.upstream.session import Finished, Session, Tree


def train(session: Session) -> Any:
    script = session.module("train")
    checkpoint = session.scratch / "model.pt"
    session.add_flags(save_path=checkpoint)
    batches = script.Dataset(session.shared["train_file"])
    steps = sum(batches[at][1] > 1 for at in range(len(batches)))  # it skips one-word sentences
    if not batches:
        session.add_flags(kl_warmup=0)  # the warm-up divides by the number of batches
    session.step_on_backward()

    # The script validates once before training and once after each epoch.
    @session.wrap(script, "eval")
    def validate(original: Any, data: Any, model: Any, **rest: Any) -> Any:
        if session.model is None:
            session.begin(model, lambda model: parse(session, model, batches.word2idx), steps)
        else:
            session.end_epoch()
        return original(data, model, **rest)

    with suppress(Finished):
        script.main(script.parser.parse_args(session.flags))
    if not session.losses:
        return session.model
    return torch.load(checkpoint, weights_only=False)["model"].to(session.job["device"])


def parse(session: Session, model: Any, ids: dict[str, int]) -> list[Tree]:
    """The two calls from which the parsing script takes its tree. The rest of it needs gold trees."""
    limit = model.q_pos_emb.num_embeddings - 2
    if (longest := max(map(len, session.job["test"]), default=0)) > limit:
        raise Fault(f"URNNG parses at most {limit} words, but a test sentence has {longest}. Leave it out.")
    model.eval()
    trees = []
    for sentence in session.job["test"]:
        row = torch.tensor([[ids.get(str(word), ids["<unk>"]) for word in sentence]])
        with torch.no_grad():
            *_, [inclusive] = model.q_crf._viterbi(model.get_span_scores(row.to(session.job["device"])))
        trees.append(sorted([first, last + 1] for first, last in inclusive))
    model.train()
    return trees
