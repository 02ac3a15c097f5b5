"""`bbench symmetry` from outside. The slow tests are the counts of docs/studies/calibration.md."""

import os
import subprocess
from pathlib import Path

import pytest

import bbench as api
from asymmetric_parser import FAULTS
from bbench import UsageError
from symmetric_designs import DESIGNS

TESTS = Path(__file__).parents[1]
PLANTED = TESTS / "asymmetric_parser.py"
COUNTING = TESTS / "counting_parser.py"
QUICK = ("shifted_half", "leftmost_tie", "PaddedMasking")


def outcome(plugin, corpus="grammar", epochs=None, engine=None, **options):
    [parser] = api.symmetry(plugin, corpus, options=options, epochs=epochs, engine=engine).parsers
    return parser


def cases(names):
    return [pytest.param(name, marks=[] if name in QUICK else pytest.mark.slow) for name in names]


@pytest.mark.parametrize("design", cases(DESIGNS))
def test_a_symmetric_design_passes_with_no_declared_mirror(design):
    parser = outcome(TESTS / "symmetric_designs.py", epochs=2, design=design)
    assert (parser.outcome, parser.where) == ("symmetric", None), parser.reason
    assert parser.mirror


@pytest.mark.parametrize("fault", cases(fault for faults in FAULTS.values() for fault in faults))
def test_a_planted_asymmetry_is_found_where_it_is(fault):
    parser = outcome(PLANTED, epochs=30 if fault.startswith("late") else 5, fault=fault)
    assert parser.outcome == "broken" and fault in FAULTS[parser.where], parser.reason
    if fault == "positions":
        assert "positions.weight" in parser.reason
    if fault == "truncation":
        assert len(parser.example.split()) > 50


@pytest.mark.slow
def test_the_same_parser_passes_without_a_fault():
    parser = outcome(PLANTED)
    assert parser.outcome == "symmetric"
    assert sorted(parser.mirror)[0] == "flip axis 2 of conv.weight" and len(parser.mirror) == 4
    assert "30 epochs on a few of up to" in parser.reason


def test_the_command_gives_each_parser_an_outcome_and_stores_nothing(bbench, tmp_path):
    found = bbench.json("symmetry", "--plugin", COUNTING, "--plugin", "right-branching", status=3)
    counting, branching = found["parsers"]
    assert [counting[key] for key in ("label", "outcome", "where", "mirror", "example")] == [
        *("counting", "symmetric", None, [], None)
    ]
    assert (branching["outcome"], branching["where"]) == ("broken", "parsing")
    first, second, third = branching["example"].split()
    assert branching["trees"] == [f"({first} ({second} {third}))", f"({third} ({second} {first}))"]
    assert not list(tmp_path.iterdir())


@pytest.mark.slow
@pytest.mark.parametrize(
    ("fault", "where"),
    [("marks", "parsing"), ("long", "parsing"), ("pieces", "parsing"), ("truncation", "training")],
)
def test_a_parser_that_counts_is_checked_from_outside(fault, where):
    parser = outcome(COUNTING, fault=fault)
    assert (parser.outcome, parser.where) == ("broken", where)


def test_a_program_with_random_ties_is_unknown_and_with_leftmost_ones_broken(examples):
    program = examples / "program/bigrams.toml"
    assert outcome(program).outcome == "unknown"
    parser = outcome(program, noise=0)
    assert (parser.outcome, parser.where) == ("broken", "parsing")
    assert parser.command.endswith("--corpus grammar --twin --seeds 4 --set noise=0.0")


def test_a_program_that_leaves_ties_flat_is_symmetric(examples):
    (examples / "program/parse.awk").write_text("""
        BEGIN { while ((getline < model) > 0) count[$1 " " $2] = $3 }
        function tree(first, last,    i, least, from, text) {
            if (first == last) return $first
            least = link[from = first]
            for (i = first; i < last; i++) if (link[i] < least) least = link[i]
            for (i = first; i <= last; i++)
                if (i == last || link[i] == least) { text = text " " tree(from, i); from = i + 1 }
            return "(" text ")"
        }
        { for (i = 1; i < NF; i++) link[i] = count[$i " " $(i + 1)] + length($i $(i + 1)); print tree(1, NF) }
    """)
    assert outcome(examples / "program/bigrams.toml").outcome == "symmetric"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("mirror", "expected", "words"),
    [
        ('weights["links"].T', "symmetric", "commute"),
        ('weights["links"]', "broken", "weights of links"),
        ('weights["links"].T * 0', "unknown", "may only move weights"),
        ('weights["link"]', "unknown", "Their names are links"),
    ],
)
def test_a_declared_mirror_is_checked(examples, mirror, expected, words):
    file = examples / "neighbours.py"
    file.write_text(file.read_text().replace('weights["links"].T', mirror))
    parser = outcome(file, epochs=2, decoder="split")
    assert parser.outcome == expected and words in parser.reason


#: Edits to the design SkipGram: the old text, the new, and where that breaks it or else the outcome.
GAPS = "self.before(ids[:, :-1]) * self.after(ids[:, 1:])"
TABLES = "nn.Embedding(words, SIZE), nn.Embedding(words, SIZE)"
BATCH = "torch.stack([row for row in rows if len(row) == length]) for length in lengths"
STEP = "nn.utils.clip_grad_norm_(model.parameters(), 5)"
EDITS = {
    "dropout on one factor": (
        GAPS,
        "drop(self, self.before(ids[:, :-1])) * self.after(ids[:, 1:])",
        "training",
    ),
    "dropout on both": ("-(" + GAPS, "-drop(self, " + GAPS, "symmetric"),
    "one noise for every sentence": (GAPS, GAPS + " + noise(self, ids)", "training"),
    "a wider positive table": (TABLES, "dirichlet(words, 0.1), dirichlet(words, 100)", "initialisation"),
    "a cut that only full batches reach": (
        BATCH,
        "torch.stack(alike)[:, :50] for n in lengths if len(alike := [r for r in rows if len(r) == n]) > 3",
        "training",
    ),
    "a bonus too small for the decoder's slack": (
        "split(self.gaps(ids[None])[0]",
        "split(self.gaps(ids[None])[0] - 1e-12 * torch.arange(len(ids) - 1)",
        "parsing",
    ),
    "clipping one side": (STEP, STEP.replace("model.", "model.before.").replace("5", "500"), "unknown"),
    "only a running average is shown": (
        "    yield Checkpoint(model)\n",
        "    shown = copy.deepcopy(model)\n    yield Checkpoint(shown)\n",
        "symmetric",
    ),
    "a cut below a limit on length": (
        "torch.tensor(sentence.ids) for sentence in sentences if len(sentence) > 1",
        "torch.tensor(sentence.ids[:64]) for sentence in sentences if 1 < len(sentence) <= 80",
        "training",
    ),
    "word dropout that spares the first word": ("others = ", "ids = ids * kept(ids); others = ", "training"),
    "one side's norm is read": (STEP, "model.before.weight.norm().detach().numpy()", "unknown"),
    "parsing loads other weights": (
        '    rng = run.rng("ties")\n',
        '    rng = run.rng("ties")\n'
        '    model = model.__dict__.setdefault("best", [copy.deepcopy(model)])[0]\n',
        "unknown",
    ),
    "no learning": ("0.1, momentum", "0, momentum", "unknown"),
    "flat trees": ("decoders.split(self.gaps(ids[None])[0], rng)", "[(0, len(ids))]", "unknown"),
    "no seed": (
        "torch.randint(self.after.num_embeddings, (5,))",
        "torch.tensor([*os.urandom(5)])",
        "unknown",
    ),
    "a draw for each word": ("others = ", "ids = ids.masked_fill(hidden(ids), 0); others = ", "unknown"),
    "a crash": ("others = ", "others = 1 / 0 or ", "unknown"),
}
HELPERS = """
import copy, os, random
import numpy as np

def drop(model, x):
    return nn.functional.dropout(x, training=model.training)

def noise(model, ids):
    return torch.from_numpy(RUN[0].rng("noise").random((ids.shape[1] - 1, 1)))

def dirichlet(words, alpha):
    return nn.Embedding.from_pretrained(torch.from_numpy(np.random.dirichlet([alpha] * SIZE, words)), False)

def kept(ids):
    keep = nn.functional.dropout(torch.ones(ids.shape), 0.3).bool()
    keep[:, 0] = True
    return keep

def hidden(ids):
    return torch.tensor([[random.random() < 0.3 for _ in row] for row in ids])
"""


@pytest.mark.slow
@pytest.mark.parametrize("name", EDITS)
def test_an_edit_to_a_symmetric_design(write_plugin, name):
    old, new, expected = EDITS[name]
    source = (TESTS / "symmetric_designs.py").read_text()
    assert old in source
    source = source.replace(old, new).replace(
        "    model = DESIGNS", "    RUN[:] = [run]\n    model = DESIGNS"
    )
    if "shown" in new:
        source = source.replace(
            "        yield Checkpoint(model,", "        yield Checkpoint(copy.deepcopy(model),"
        )
    parser = outcome(write_plugin(f"{source}\nRUN = []\n{HELPERS}"), epochs=2)
    assert (parser.where or parser.outcome) == expected, parser.reason
    assert ("The parser failed" in parser.reason) == (name == "a crash")


def test_the_users_text_is_sampled_and_shown_as_text(bbench, write):
    write("a [red]b\x1b c\n" * 3, "mine.txt")
    printed = bbench("symmetry", "--plugin", "left-branching", "--corpus", "text:mine.txt", status=3).stdout
    assert "[red]b" in printed and "\x1b" not in printed
    assert "no proof of a lean" in printed and max(map(len, printed.splitlines())) <= 80


@pytest.mark.parametrize(
    ("arguments", "message"),
    [({"engine": "docker"}, "has no docker engine"), ({"epochs": 0}, "at least one epoch")],
)
def test_refusals(arguments, message):
    with pytest.raises(UsageError, match=message):
        api.symmetry("noise", **arguments)


@pytest.mark.slow
@pytest.mark.parametrize("engine", ["upstream", "docker"])
def test_a_wrapped_repository(examples, engine, monkeypatch):
    if engine == "docker" and not os.environ.get("BBENCH_TEST_TORCH_BASE"):
        pytest.skip("no image with torch: set BBENCH_SOURCES, and run the tests under .ci/docker-daemon")
    monkeypatch.delenv("BBENCH_SOURCES", raising=False)
    subprocess.check_output([examples / "repository/make-repository"])
    plugin = examples / "repository/plugin.py"
    parser = outcome(plugin, "palindrome", epochs=2, engine=engine)
    assert parser.outcome == "broken" and "train.py" in parser.reason
    (examples / "repository/patches/driver.py").write_text("""
import torch

def train(session):
    def gaps(model, ids):
        return model.next_word.weight[ids[:, :-1], ids[:, 1:]]

    return session.fit(
        lambda: session.module("train").Bigrams(session.job["vocabulary_size"]),
        lambda model, ids: (gaps(model, ids) - 1).square().sum(),
        lambda model, ids: session.split(gaps(model, ids)[0]),
        lambda weights: torch.optim.Adam(weights, session.option("lr")),
        batch_size=4,
    )
""")
    parser = outcome(plugin, "grammar:N=50", epochs=2, engine=engine)
    assert (parser.outcome, parser.mirror) == ("symmetric", ["transpose next_word.weight"])
