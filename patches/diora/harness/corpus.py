"""Give DIORA the job's sentences as plain text in which each word is its id."""

from bbench.upstream.session import Session


def apply(session: Session) -> None:
    for flag, sentences in ("train_path", session.job["train"]), ("validation_path", session.job["test"]):
        path = session.scratch / f"{flag}.txt"
        path.write_text("".join(" ".join(map(str, sentence)) + "\n" for sentence in sentences))
        session.add_flags(**{flag: path})  # the parsing script takes its input from validation_path
    session.add_flags(data_type="txt")
