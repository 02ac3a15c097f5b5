"""The two promises of each release: programs written against it work, and its results open whole.

A release made everything in the folder of its commit, by commands.txt and surface.py. fe758af also ran
an earlier my_parser.py, `verdict` on trees-*.txt, and `pack --no-words`. One of its models is kept.
7d348a6 also ran other-commands.sh. Never edit or remake those files.
"""

import json
import lzma
import shutil
import subprocess
from pathlib import Path
from pkgutil import resolve_name

import pytest

from bbench.results.plans import Plan
from bbench.results.store import Store, line
from bbench.trees.forest import Forest
from release import surface

FIRST, SECOND, THIRD = RELEASES = "b7782bf", "fe758af", "7d348a6"
FOLDERS = [(FIRST, name) for name in ("local", "probe", "bottleneck")]
FOLDERS += [(SECOND, name) for name in ("local", "large", "packed", "probe", "bottleneck")]
FOLDERS += [(THIRD, name) for name in ("local", "large", "packed", "probe", "bottleneck")]
#: The results of tests, which were too confident. Means, errors and counts stay as they were.
CORRECTED = {f".cells.{name}" for name in ("direction_metric", "direction_p", "mirror_p", "seeds_needed")}
CORRECTED |= {".cells.change.llp.interval", ".cells.change.signed_colless.interval"}  # where it had no width
#: Structure is now judged by the excess alone, and `grammar` has a second edition.
STRUCTURE = {".parsers.finds_structure", ".cells.consistency"}
FIRST_GRAMMAR = {".cells.corpus_label"}
REWORDED = {".parsers.caveats"}
CORRECTED_SINCE = {
    FIRST: CORRECTED,
    SECOND: {".cells.mirror_p"} | REWORDED,
    THIRD: STRUCTURE | FIRST_GRAMMAR | REWORDED,
}
#: `Results` was built from private types, which no page showed. The manual kept `watcher` for bbench itself.
NEVER_FOR_USERS = {"bbench:Results", "bbench:Encoder.watcher"}


def pinned(release, name):
    path = Path(__file__).with_name(release) / name
    return path.read_text() if path.exists() else lzma.decompress(Path(f"{path}.xz").read_bytes()).decode()


def commands(release):
    return [line.split() for line in pinned(release, "commands.txt").splitlines()]


COMMANDS = commands(FIRST)
OUTDATED = COMMANDS[5]  # a user's parser on ngram, with one naming for all seeds


@pytest.fixture
def release():
    return FIRST


@pytest.fixture
def bbench(bbench, release):
    shutil.copytree(Path(__file__).with_name(release), bbench.folder, dirs_exist_ok=True)
    bbench.env |= {"XDG_CACHE_HOME": str(bbench.folder / "cache")}
    bbench.env.pop("BBENCH_SOURCES", None)
    return bbench


def changes(old, new, path=""):
    """Where `new` lacks something of `old`, or has another value. It may have more fields."""
    if isinstance(old, dict) and isinstance(new, dict):
        return [at for key in old for at in changes(old[key], new.get(key, "missing"), f"{path}.{key}")]
    if isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        return [at for pair in zip(old, new, strict=True) for at in changes(*pair, path)]
    return [] if new == (pytest.approx(old) if isinstance(old, float) else old) else [path]


@pytest.mark.parametrize("release", RELEASES)
def test_every_name_takes_the_calls_that_it_took(release):
    for name, old in json.loads(pinned(release, "surface.json"))["names"].items():
        if name in NEVER_FOR_USERS:
            continue
        value = resolve_name(name)
        old = [parameter for parameter in old if f"{name}.{parameter[0]}" not in NEVER_FOR_USERS]
        new = surface.parameters(value) if old else []
        positional = [own for own, is_positional, _ in old if is_positional]
        assert [own for own, is_positional, _ in new if is_positional][: len(positional)] == positional, name
        assert {own for own, *_ in old} <= {own for own, *_ in new}, name
        assert {own for own, _, needed in new if needed} <= {own for own, _, needed in old if needed}, name


@pytest.mark.parametrize("release", RELEASES)
@pytest.mark.parametrize("part", ["flags", "plugins"])
def test_every_flag_and_entry_point_remains(part, release):
    then, now = json.loads(pinned(release, "surface.json"))[part], getattr(surface, part)()
    assert [(key, name) for key, names in then.items() for name in names if name not in now[key]] == []


@pytest.mark.parametrize(("release", "folder"), FOLDERS)
def test_its_results_open_with_the_same_numbers(bbench, release, folder):
    summary = json.loads(pinned(release, f"printed/{folder}.json"))
    rows = [json.loads(line) for line in pinned(release, f"printed/{folder}.jsonl").splitlines()]
    assert changes(rows, bbench.rows(f"results/{folder}")) == []
    (bbench.folder / "exported.jsonl").write_text(pinned(release, f"printed/{folder}.jsonl"))
    for source in [f"results/{folder}", *["exported.jsonl"] * (folder == "local")]:
        now = bbench.json("summary", source)
        assert set(changes(summary, now)) <= CORRECTED_SINCE[release]
        for old, new in zip(summary.get("parsers", []), now.get("parsers", []), strict=True):
            assert len(new["caveats"]) >= len(old.get("caveats", [])), "a caveat may be reworded, not lost"


@pytest.mark.slow
@pytest.mark.parametrize("release", RELEASES)
def test_its_runs_and_trials_are_not_trained_again(bbench, release):
    for command in (own for own in commands(release) if own != OUTDATED and "grammar" not in own[4]):
        failed = "failing.py" in command
        command = [word for word in command if word != "--keep-models"]
        said = bbench(*command, "--resume", "--json", status=int(failed)).stderr
        assert any(line.startswith("1 run to do" if failed else "0 ") for line in said.splitlines()), command


@pytest.mark.slow
def test_runs_with_one_naming_open_and_say_why_they_are_not_used(bbench):
    assert " ".join(bbench("summary", "results/local").stdout.split()).count("not used for a verdict") == 1
    said = bbench(*OUTDATED).stderr
    assert "2 runs to do" in said and "Not used: 2 stored runs" in said
    cells = bbench.json("summary", "results/local")["cells"]
    ngram = [own for own in cells if own["plugin"] == "my-parser" and own["corpus"].startswith("ngram")]
    assert {(own["naming"], own["counts"]) for own in ngram} == {("outdated", False), ("own", True)}


def test_its_treebank_runs_gain_the_split_and_then_the_same_shape_baseline(bbench):
    def treebank():
        return next(
            own for own in bbench.json("summary", "results/local")["cells"] if own.get("reversal_gap")
        )

    assert treebank()["twin"]["parser"]["interval"] and "same-shape" not in treebank()["baselines"]
    bbench(*COMMANDS[3])
    assert "same-shape" in treebank()["baselines"]


@pytest.mark.slow
def test_its_examples_give_the_trees_that_they_gave(bbench):
    bbench(*COMMANDS[4], "--out", "again")
    stored = {(row["cell"], row["seed"]): row["trees"] for row in bbench.rows()}
    assert [row["trees"] == stored[row["cell"], row["seed"]] for row in bbench.rows("again")] == [True] * 4

    subprocess.run([bbench.folder / "examples/repository/make-repository"], check=True, capture_output=True)
    wrapped = ("--plugin", "examples/repository/plugin.py", "--engine", "upstream", "--epochs", 2)
    [cell] = bbench.json("run", *wrapped, "--corpus", "ngram:N=26", "--seeds", 1)["cells"]
    assert (cell["seeds"], cell["failed"]) == (1, 0)

    [again] = bbench.json(*COMMANDS[7], "--out", "probed")["cells"]
    assert again["cell"] == json.loads(pinned(FIRST, "printed/probe.json"))["cells"][0]["cell"]


@pytest.mark.parametrize("release", [THIRD])
@pytest.mark.parametrize(
    ("folder", "standings"),
    [("changed", ["counts", "superseded", "superseded"]), ("unconfirmed", ["unusable"])],
)
def test_what_the_watcher_and_the_replay_wrote_opens_whole_and_passes_no_gate(bbench, folder, standings):
    rows = [json.loads(line) for line in pinned(THIRD, f"printed/{folder}.jsonl").splitlines()]
    assert changes(rows, bbench.rows(f"results/{folder}")) == []
    then = json.loads(pinned(THIRD, f"printed/{folder}.json"))["cells"]
    now = bbench.json("summary", f"results/{folder}", "--expect", "right", status=3)["cells"]
    assert set(changes(then, now)) <= {".label", ".standing", ".reason", ".counts", ".superseded"}
    assert sorted(cell["standing"] for cell in now) == standings


@pytest.mark.parametrize("release", [THIRD])
def test_runs_that_it_could_not_confirm_are_trained_again_even_on_resuming(bbench):
    command = ("run", "--plugin", "changing.py", "--corpus", "palindrome:L=3,M=2,N=8", "--seeds", 8)
    assert "8 runs to do" in bbench(*command, "--resume", "--out", "results/unconfirmed").stderr
    bbench("summary", "results/unconfirmed", "--expect", "right")


@pytest.mark.parametrize("release", [THIRD])
def test_a_plan_is_stored_byte_for_byte_as_it_was(bbench):
    store = Store(bbench.folder / "results/local")
    paths = store.files_of(Plan)
    assert paths and [line(*store.read(path, Plan)) for path in paths] == [
        path.read_bytes() for path in paths
    ]


@pytest.mark.parametrize("release", [THIRD])
def test_its_twin_ensembles_get_the_same_forward_trees_again_and_only_then_need_no_test(bbench):
    def ensembles(folder):
        return [row for row in bbench.rows(folder) if row["options"].get("of") == "random-split"]

    def forward_trees(folder):
        return [row["trees"] for row in ensembles(folder) if not row["corpus"].endswith("reverse=true")]

    again = bbench.json("ensemble", "results/local", "--parser", "random-split", "--twins", "--out", "again")
    assert forward_trees("again") == forward_trees("results/local") != []
    backward = [row["trees"] for row in ensembles("again") if row["corpus"].endswith("reverse=true")]
    assert [Forest.of(trees).mirror().lists() for trees in backward] == forward_trees("again")
    assert [parser["by_construction"] for parser in again["parsers"]] == [True]
    assert not any(parser["by_construction"] for parser in bbench.json("summary", "results/local")["parsers"])


@pytest.mark.parametrize("release", [THIRD])
def test_runs_on_the_first_grammar_pass_no_gate_until_new_ones_supersede_them(bbench):
    def caveats():
        parsers = bbench.json("summary", "results/local")["parsers"]
        return next(" ".join(parser["caveats"]) for parser in parsers if parser["plugin"] == "noise")

    assert (
        "first edition of grammar"
        in bbench("summary", "results/local", "--expect", "undecided", status=3).stderr
    )
    assert "4 runs to do" in bbench(*commands(THIRD)[5], "--resume").stderr
    assert "first edition" not in caveats() and "are superseded, and left out" in caveats()
