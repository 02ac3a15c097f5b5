"""`bbench corpus`"""

import sys
from enum import StrEnum
from typing import Annotated

import typer

from bbench.commands import JsonFlag

app = typer.Typer(help="Write a corpus out, or check its symmetry.", no_args_is_help=True)
Spec = Annotated[
    str, typer.Argument(metavar="SPEC", help="Such as ngram:L=20,M=8,w=1,N=3000 or mirror:FILE.")
]
_SHOWN = 40  # words of φ


class Split(StrEnum):
    train = "train"
    test = "test"


@app.command()
def write(
    spec: Spec,
    split: Annotated[Split, typer.Option(help="Which sentences.")] = Split.train,
    seed: Annotated[int, typer.Option(min=0, metavar="N", help="The run whose order to use.")] = 0,
) -> None:
    """Print a corpus, one sentence a line."""
    from bbench.specs import load_corpus
    from bbench.terminal.console import warn

    corpus = load_corpus(spec).shuffled(seed)
    for note in corpus.notes:
        warn(note)
    sentences = corpus.train if split is Split.train else corpus.test
    # A word of a CoNLL-U file may hold spaces, which would make several words of it.
    spelled = ["_".join(word.split()) or "_" for word in corpus.vocabulary]
    sys.stdout.writelines(" ".join(spelled[v] for v in sentence.ids) + "\n" for sentence in sentences)


@app.command()
def check(spec: Spec, as_json: JsonFlag = False) -> None:
    """Say whether a corpus is symmetric, at either level."""
    from dataclasses import asdict

    from bbench.specs import load_corpus
    from bbench.symmetry import check_symmetry
    from bbench.terminal.console import counted, out, print_json, text

    corpus = load_corpus(spec)
    symmetry = check_symmetry(corpus)
    sizes = {"train": len(corpus.train), "test": len(corpus.test), "vocabulary": len(corpus.vocabulary)}
    if as_json:
        print_json(
            {
                "corpus": corpus.spec,
                **sizes,
                **asdict(symmetry),
                "dropped": corpus.dropped,
                "notes": corpus.notes,
            }
        )
        return
    answers = {True: "yes", False: "no", None: "undecided"}
    out.print(text(corpus.spec, "bold"))
    out.print(
        f"{counted(sizes['train'], 'training sentence')}, {counted(sizes['test'], 'test sentence')}, "
        f"{counted(sizes['vocabulary'], 'word type')}"
    )
    out.print(f"Sequence-level symmetric: {answers[symmetry.sequence_level]}")
    reason = f": {symmetry.reason}" if symmetry.reason else ""
    out.print(text(f"Corpus-level symmetric: {answers[symmetry.corpus_level]}{reason}"))
    if symmetry.witness:
        out.print(symmetry.witness)
    if symmetry.phi:
        moved = [f"{word}→{image}" for word, image in symmetry.phi.items() if word != image]
        more = f" and {len(moved) - _SHOWN:,} more; --json has them all" if len(moved) > _SHOWN else ""
        out.print(text(f"φ: {' '.join(moved[:_SHOWN]) or 'every word stays as it is'}{more}"))
    for note in corpus.notes:
        out.print(text(note, "yellow"))
