"""Unless it is given these values, DIORA calls git and writes its logs inside the checkout."""

from bbench.upstream.session import Session


def apply(session: Session) -> None:
    session.add_flags(git_sha="pinned", git_branch_name="pinned", git_dirty="clean")
    session.add_flags(experiment_path=session.scratch / "experiment")
