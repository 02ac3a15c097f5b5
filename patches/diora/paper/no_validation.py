"""The paper has no validation set. DIORA loads one only to merge its words into the vocabulary."""

from typing import Any

from bbench.upstream.session import Session


def apply(session: Session) -> None:
    script = session.module("train")
    session.replace(script, "get_train_and_validation", lambda flags: (script.get_train_dataset(flags), None))

    @session.wrap(script, "get_validation_iterator")
    def batches(original: Any, flags: Any, dataset: Any) -> Any:
        return None if dataset is None else original(flags, dataset)
