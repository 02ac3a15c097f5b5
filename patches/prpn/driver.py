"""Run PRPN's training script, and its decoder for the trees."""

import sys
from typing import Any

import numpy
import torch

from bbench.upstream.session import Session, Tree, spans


def train(session: Session) -> Any:
    script = session.script("main_UP.py")
    # The script saves and reloads a model even after no epoch, so ask for one and leave it in `begin`.
    session.add_flags(epochs=max(1, session.job["epochs"]), save=session.scratch / "model.pt")
    session.replace(sys, "argv", ["main_UP.py", *session.flags])
    session.step_on_backward()

    @session.wrap(script, "train")
    def epoch(original: Any) -> float:
        if session.model is None:
            session.begin(script.model, lambda model: parse(session, model), len(script.train_data))
        session.end_epoch(original())
        return session.losses[-1]

    script.__run__()
    if len(session.losses) < session.job["epochs"] and not session.settled(session.option("tolerance")):
        raise KeyboardInterrupt  # the script swallowed a real one
    return script.model  # by now that of the best epoch


def parse(session: Session, model: Any) -> list[Tree]:
    theirs = session.function("test_phrase_grammar.py", "build_tree", numpy=numpy)
    decode = session.shared.get("decode", theirs)
    model.eval()
    trees = []
    for sentence in session.job["test"]:
        column = session.shared["encode"](sentence)[:, None].to(session.job["device"])
        with torch.no_grad():
            model(column, model.init_hidden(1))
        distances = model.gates[0, 1:-1].cpu().numpy()  # without the start and end marks
        trees.append(spans(decode(distances, sentence)))
    return trees
