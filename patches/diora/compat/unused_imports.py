"""DIORA imports nltk, tqdm and (for ELMo) h5py. Nothing that computes a result here uses them."""

from bbench.upstream.session import Session


def apply(session: Session) -> None:
    session.add_path("pytorch")
    session.add_path("pytorch/diora/scripts")
    session.provide("nltk")
    session.provide("tqdm", tqdm=lambda items, **display: items)
    elmo = dict.fromkeys(["batch_to_ids", "ElmoCharacterEncoder", "remove_sentence_boundaries"])
    session.provide("diora.external.standalone_elmo", **elmo)
