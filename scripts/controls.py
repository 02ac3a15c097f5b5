"""The tables and figures of docs/studies/controls.md."""

import warnings
from collections.abc import Iterable

from bbench import Listener
from bbench.plugin.encoders import DEFAULT_ENCODER
from bbench.probing.bottleneck.settings import DEFAULTS
from bbench.probing.summary import Group, TrialSummary, groups
from bbench.probing.tables import formatted, spelled
from bbench.results.store import Store
from bbench.util.estimates import Estimate, difference
from committed import RESULTS, Rows, as_markdown, bbench

FOLDER = RESULTS / "controls"
PARSERS = ("diora", "prpn", "urnng")
SCORES = {"Accuracy": "accuracy", "Control": "control_accuracy", "Selectivity": "selectivity"}
#: For each setting, its usual value and the words for any other.
DEPARTURES = {
    "dropout": (0, "dropout {}"),
    "sentences": (None, "{} sentences"),
    "steps": (None, "{} steps"),
    "weight_decay": (0, "weight decay {}"),
    "layer": (3, "layer {}"),
}


def _one(cells: Group, **settings: object) -> TrialSummary:
    [cell] = (own for own in cells if all(own.settings[key] == value for key, value in settings.items()))
    return cell


def _scores(cell: TrialSummary, names: Iterable[str]) -> list[str]:
    return [formatted(cell.score(name)) for name in names]


def _paired(one: TrialSummary, other: TrialSummary, name: str, other_name: str = "") -> str:
    """The first cell's score minus the second's, seed by seed, in points and with its 95% interval."""
    assert [own.seed for own in one.trials] == [own.seed for own in other.trials]
    gaps = []
    for first, second in zip(one.trials, other.trials, strict=True):
        high, low = first.scores[name], second.scores[other_name or name]
        assert high is not None and low is not None
        gaps.append(high - low)
    gap = difference(gaps, (-1, 1))
    assert gap.interval
    return "{:+z.1f} [{:+z.1f}, {:+z.1f}]".format(*(100 * own for own in (gap.mean, *gap.interval)))


def _departure(cell: TrialSummary) -> tuple[int, str]:
    """How a probe differs from the usual one, after the place of that setting among the table's rows."""
    if cell.first.encoder.name.startswith("proj0"):
        return len(DEPARTURES), "Proj0"
    for at, (key, (usual, words)) in enumerate(DEPARTURES.items()):
        if cell.settings[key] != usual:
            return at, words.format(spelled(key, cell.settings[key]))
    return -1, ""


def _probe(cell: TrialSummary) -> list[str]:
    return [cell.settings["probe"] + "†" * cell.cut_short, str(cell.settings["size"])]


def english_probes(cells: Group) -> Rows:
    yield ["Task", "Probe", "Size", "Other", *SCORES, "Ceiling"]
    for cell in sorted(cells, key=lambda own: (own.first.settings["task"] == "edges", _departure(own)[0])):
        scores = [*_scores(cell, SCORES.values()), _mean(cell, "ceiling")]
        yield [cell.first.settings["task"], *_probe(cell), _departure(cell)[1], *scores]


def weight_decay(cells: Group) -> Rows:
    yield ["Weight decay", *(f"Change in {heading.lower()}" for heading in SCORES)]
    alike = [own for own in cells if (own.settings["probe"], own.settings["size"]) == ("mlp1", 200)]
    [plain] = (own for own in alike if not _departure(own)[1])
    for cell in alike:
        if decay := cell.settings["weight_decay"]:
            yield [
                f"{decay:g}{'†' * cell.cut_short}",
                *(_paired(cell, plain, own) for own in SCORES.values()),
            ]


def japanese_probes(cells: Group) -> Rows:
    yield ["Probe", "Size", *SCORES, "Ceiling"]
    for cell in cells:
        yield [*_probe(cell), *_scores(cell, SCORES.values()), _mean(cell, "ceiling")]


def parser_states(cells: Group) -> Rows:
    yield ["Parser", "Layer", *SCORES]
    for cell in cells:
        layer = ("embeddings", "states")[cell.first.layer] + "†" * cell.cut_short
        yield [cell.first.encoder.name.upper(), layer, *_scores(cell, SCORES.values())]


def _mean(cell: TrialSummary, name: str, factor: int = 100) -> str:
    return formatted(Estimate(cell.score(name).mean, None), factor)


def bottlenecks(cells: Group) -> Rows:
    def pair(cell: TrialSummary, name: str) -> str:
        means = [mean for own in (name, f"{name}_sampled") if (mean := cell.score(own).mean) is not None]
        return " / ".join(f"{100 * mean:.1f}" for mean in means)

    yield ["Method", "Size", "β", "Seeds", "I(X;T) ≤", "UAS", "LAS", "Part of speech", "Lemma"]
    for cell in cells:
        own = cell.settings
        yield [
            own["method"] + "†" * cell.cut_short,
            f"{cell.score('dimensions').mean:.0f}",
            spelled("beta", own["beta"]),
            str(len(cell.trials)),
            _mean(cell, "bound", 1) or "∞",
            _mean(cell, "uas"),
            *(pair(cell, name) for name in ("las", "pos", "lemma")),
        ]


def continuous_against_mlp(cells: Group) -> Rows:
    usual = DEFAULTS["continuous"]
    continuous = _one(cells, method="continuous", size=usual["size"], beta=usual["beta"])
    mlp = _one(cells, method="mlp")
    yield ["Score", "`continuous`", "`mlp`", "Difference"]
    for label, name in {"UAS": "uas", "LAS": "las", "LAS from sampled tags": "las_sampled"}.items():
        plain = name.removesuffix("_sampled")  # the MLP has no noise
        scores = formatted(continuous.score(name)), formatted(mlp.score(plain))
        yield [label, *scores, _paired(continuous, mlp, name, plain)]


def tables() -> dict[str, str]:
    """Each table, by the name that marks its place in a page."""
    with warnings.catch_warnings(action="error", category=UserWarning):  # damage, or copies that differ
        cells = [cell for group in groups(Store(FOLDER, Listener()).trials()) for cell in group]
    japanese, english = (
        [cell for cell in cells if cell.first.data.files["test"] == [name]]
        for name in ("ja_gsd-ud-test.conllu", "en_ewt-ud-test.conllu")
    )
    pretrained = [cell for cell in english if cell.first.encoder.name.endswith(DEFAULT_ENCODER)]
    probes = [cell for cell in pretrained if cell.first.kind == "probe"]
    compressors = [cell for cell in pretrained if cell.first.kind == "bottleneck"]
    parsers = [cell for cell in english if cell.first.encoder.name in PARSERS]
    return {
        "probes-english": as_markdown(english_probes(probes), (0, 1, 3)),
        "probes-weight-decay": as_markdown(weight_decay(probes), ()),
        "probes-japanese": as_markdown(japanese_probes(japanese), (0,)),
        "probes-parsers": as_markdown(parser_states(parsers), (0, 1)),
        "bottleneck-english": as_markdown(bottlenecks(compressors), (0,)),
        "bottleneck-against-mlp": as_markdown(continuous_against_mlp(compressors), (0,)),
    }


def draw() -> None:
    bbench("report", FOLDER)
