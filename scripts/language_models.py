"""The tables of docs/studies/language-models.md."""

from itertools import product

from bbench.analysis.cells import CellSummary
from bbench.analysis.summary import Summary
from bbench.tables.phrases import verdict_words
from bbench.util.wording import mean_and_error, with_interval
from committed import RESULTS, Rows, as_markdown, load, twin_words

MODELS = {"distilbert/distilgpt2": "DistilGPT2", "distilbert/distilbert-base-uncased": "DistilBERT"}
#: Each row's name, and the options that pick its cells.
SOURCES: dict[str, dict[str, object]] = {
    **{f"`{name}` on noise": {"decoder": name, "model": None} for name in ("split", "coo", "mart")},
    **{
        f"{label}, {weights}{f', `{decoder}`' * (decoder != 'split')}": {
            "model": model,
            "weights": weights,
            "decoder": decoder,
            "bias": 0,
        }
        for model, label in MODELS.items()
        for weights, decoder in (("random", "split"), ("pretrained", "split"), ("pretrained", "coo"))
    },
}


def _cells(summary: Summary, options: dict[str, object]) -> list[CellSummary]:
    """On the mirror, the treebank and its reverse."""
    [parser] = (
        own for own in summary.parsers if all(own.about.options.get(k) == v for k, v in options.items())
    )
    return parser.cells


def leans(summary: Summary) -> Rows:
    yield ["Parser", "Own part", "Verdict", "English's part", "LLP on `mirror`", "Verdict there"]
    for name, options in SOURCES.items():
        mirror, english, _ = _cells(summary, options)
        assert english.twin
        twin, llp = english.twin, mean_and_error(mirror.lean.metrics["llp"])
        own = with_interval(twin.parser), twin_words(twin.evidence)
        yield [name, *own, with_interval(twin.corpus), llp, verdict_words(mirror.lean.evidence)]


def _scores(cell: CellSummary) -> list[str]:
    assert cell.scores and cell.scores.same_shape and cell.scores.excess
    f1, same_shape = with_interval(cell.scores.f1["sentence"], ""), f"{cell.scores.same_shape.sentence:.3f}"
    return [f1, same_shape, with_interval(cell.scores.excess["sentence"])]


def scores(summary: Summary) -> Rows:
    yield ["Parser", "F1", "Same shape", "Excess", "Reversal gap"]
    for name, options in SOURCES.items():
        _, english, _ = _cells(summary, options)
        yield [name, *_scores(english), with_interval(english.gap.sentence if english.gap else None)]


def biases(summary: Summary) -> Rows:
    yield ["Model", "`bias`", "F1", "Same shape", "Excess", "F1 on reversed English"]
    for (model, label), bias in product(MODELS.items(), (0, 1.5)):
        options = {"model": model, "weights": "pretrained", "decoder": "split", "bias": bias}
        _, english, backward = _cells(summary, options)
        yield [label, f"{bias:g}", *_scores(english), _scores(backward)[0]]


def tables() -> dict[str, str]:
    summary = load(RESULTS / "language-models")
    return {f"lm-{table.__name__}": as_markdown(table(summary)) for table in (leans, scores, biases)}
