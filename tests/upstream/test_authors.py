"""The authors' own code, on tiny corpora. These tests need their repositories under BBENCH_SOURCES."""

import json
import math
import os
import random
import re
from ast import literal_eval
from functools import partial
from pathlib import Path
from tempfile import mkdtemp
from types import SimpleNamespace

import numpy
import pytest
import torch

import bbench
from bbench.plugin.registry import load_plugin
from bbench.upstream.checkout import checkout
from bbench.upstream.engine import prepare
from bbench.upstream.patching import Fault
from bbench.upstream.session import Session, spans

pytestmark = [
    pytest.mark.skipif(
        not os.environ.get("BBENCH_SOURCES"), reason="BBENCH_SOURCES does not name the authors' checkouts"
    ),
    pytest.mark.filterwarnings("ignore"),  # old code is full of deprecations
]

PARSERS = ["diora", "prpn", "urnng", "pcfg", "onlstm", "tnpcfg", "structformer", "tree-transformer"]
DRAW = random.Random(0)
TRAIN = [[DRAW.randrange(6) for _ in range(n)] for n in [4, 1, 3, 4, 2, 3, 4, 4, 3, 3, 2, 5]]
TRAIN += [[6, 7, 0, 1], [1, 7, 0, 2]]  # a word seen once and a word seen twice
TEST = [[0, 1, 2, 3, 4, 5, 8, 2, 1, 0, 3, 3], [1], [8, 2], [3, 1, 2], [5, 4, 3, 2, 1, 0, 1, 2, 3]]
SMALL = {"urnng": {"samples": 2}, "pcfg": {"hidden_dim": 9}, "onlstm": {"bptt": 8}}
# A value for each option that must change the losses of three epochs.
CHANGES = {
    "diora": {
        **{"hidden_dim": 7, "negatives": 2, "negative_power": 3, "margin": 2, "lr": 0.1, "clip": 1e-6},
        **{"batch_size": 3, "max_length": 3, "init_scale": 0.1, "tolerance": 1e6},
    },
    "prpn": {
        **{"emsize": 7, "nhid": 8, "nlayers": 1, "nslots": 2, "nlookback": 1, "resolution": 2},
        **{"hard": False, "tied": False, "dropout": 0.5, "idropout": 0.5, "rdropout": 0.5, "lr": 0.1},
        **{"weight_decay": 0.1, "clip": 1e-8, "batch_size": 3, "min_count": 1, "tolerance": 1e6},
    },
    "urnng": {
        **{"q_dim": 7, "num_layers": 1, "dropout": 0.1, "samples": 3, "param_init": 0.3, "lr": 0.5},
        **{"action_lr": 1, "q_lr": 0.1, "max_grad_norm": 0.1, "q_max_grad_norm": 1e-9, "kl_warmup": 0},
        **{"train_q_epochs": 0, "batch_size": 3, "min_count": 1, "max_length": 3, "tolerance": 1e6},
    },
    "pcfg": {
        **{"nonterminals": 3, "preterminals": 3, "latent_dim": 0, "hidden_dim": 7, "lr": 0.1, "beta1": 0.1},
        **{"clip": 1e-8, "batch_size": 3, "max_length": 3, "tolerance": 1e6},
    },
    "onlstm": {
        **{"optimizer": "sgd", "lr": 0.1, "emsize": 10, "nhid": 10, "batch_size": 3, "bptt": 20},
        **{"tolerance": 1e6},
    },
    "tnpcfg": {
        **{"model": "rank-space", "nonterminals": 3, "preterminals": 3, "rank": 3, "hidden_dim": 7},
        **{"lr": 0.1, "batch_size": 3, "max_length": 3, "tolerance": 1e6},
    },
    "structformer": {
        **{"nhid": 8, "nlayers": 1, "nheads": 1, "conv_size": 3, "mask_rate": 0.5},
        **{"lr": 0.1, "batch_size": 3, "tolerance": 1e6},
    },
    "tree-transformer": {"d_model": 8, "d_ff": 8, "heads": 1, "lr": 0.1, "batch_size": 3, "tolerance": 1e6},
}


def upstream(name):
    return load_plugin(name).parser.upstream


def make_job(name, seed=0, epochs=3, train=TRAIN, test=TEST, track=False, **options):
    schema = load_plugin(name).parser.options
    return {
        "seed": seed,
        "epochs": epochs,
        "device": "cpu",
        "options": schema(**{"batch_size": 2} | SMALL.get(name, {}) | options).model_dump(),
        "track": track,
        "train": train,
        "test": test,
        "vocabulary_size": 1 + max(word for sentence in train + test for word in sentence),
    }


class Watched(Session):
    """Keeps each epoch's step losses and a copy of its last weights."""

    def end_epoch(self, loss=None):
        self.history.append(list(self.step_losses))
        self.weights.append({name: value.clone() for name, value in self.model.state_dict().items()})
        super().end_epoch(loss)

    def parse(self, model):
        self.parsed = {name: value.clone() for name, value in model.state_dict().items()}
        return super().parse(model)


@pytest.fixture(scope="module")
def train(tmp_path_factory):
    """Train in this process, which saves importing torch for every case."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    root = tmp_path_factory.mktemp("scratch")
    checkouts = {name: checkout(upstream(name), print) for name in PARSERS}

    def run(name, **changes):
        events, job, scratch = [], make_job(name, **changes), Path(mkdtemp(dir=root))
        with Watched(checkouts[name], upstream(name).patches, job, events.append, scratch) as session:
            session.history, session.weights = [], []
            session.run()
        session.untrained, session.trained = events[0]["trees"], events[-1]["trees"]
        session.tracked = [event.get("trees") for event in events if event["event"] == "epoch"]
        return session

    yield run
    torch.set_num_threads(threads)


def same(these, those, prefix=""):
    return all(value.equal(those[name]) for name, value in these.items() if name.startswith(prefix))


@pytest.mark.parametrize(("name", "steps"), [("diora", 5), ("prpn", 7), ("urnng", 7), ("pcfg", 7)])
def test_mixed_lengths_short_sentences_and_unknown_words(train, name, steps):
    run = train(name)
    assert [len(epoch) for epoch in run.history] == [steps] * 3
    divisor = steps - 1 if name == "prpn" else steps
    assert run.losses == pytest.approx([sum(epoch) / divisor for epoch in run.history], rel=1e-5)
    for trees in run.untrained, run.trained:
        assert [len({tuple(span) for span in tree}) for tree in trees] == [len(s) - 1 for s in TEST]
        assert all([0, len(s)] in tree for s, tree in zip(TEST, trees, strict=True) if len(s) > 1)


def test_diora_scales_its_trained_matrices_and_nothing_else(train):
    usual, scaled = (train("diora", epochs=0, init_scale=scale).model for scale in (1, 0.25))
    ratios = [
        (after.ndim, after.requires_grad, (after.norm() / before.norm()).item())
        for before, after in zip(usual.parameters(), scaled.parameters(), strict=True)
    ]
    assert set(ratios) == {(2, True, 0.25), (1, True, 1), (2, False, 1)}


@pytest.mark.parametrize("name", PARSERS)
def test_the_seed_alone_decides(train, name):
    if name == "tree-transformer":  # its authors' decoder leaves every untrained tree flat
        train = partial(train, decoder="unbiased")
    first, again, other = train(name), train(name, test=[TEST[2]]), train(name, seed=1)
    assert first.losses == again.losses != other.losses
    assert train(name, epochs=0).trained == first.untrained != other.untrained


@pytest.mark.parametrize(
    ("name", "options"),
    [
        *((name, {}) for name in PARSERS),
        ("prpn", {"decoder": "unbiased", "test": [[1] * 16]}),  # its ties draw random numbers
        ("onlstm", {"decoder": "split"}),
    ],
)
def test_tracking_changes_no_result(train, name, options):
    plain, tracked = train(name, **options), train(name, track=True, **options)
    assert (tracked.losses, tracked.untrained, tracked.trained) == (
        plain.losses,
        plain.untrained,
        plain.trained,
    )
    assert same(tracked.parsed, plain.parsed) and plain.tracked == [None] * 3
    assert (
        tracked.tracked[0] == train(name, epochs=1, **options).trained and tracked.trained in tracked.tracked
    )


@pytest.mark.parametrize("name", PARSERS)
def test_every_option_takes_effect(train, name):
    plain = train(name).losses
    assert [key for key, value in CHANGES[name].items() if train(name, **{key: value}).losses == plain] == []
    tested_below = {"decoder", "lr_decay", "w_dim", "h_dim", "validation", "min_epochs", "decay", "min_lr"}
    assert set(load_plugin(name).parser.options.model_fields) - tested_below == set(CHANGES[name])


@pytest.mark.parametrize("name", PARSERS)
def test_a_settled_run_parses_with_its_second_epoch(train, name):
    run = train(name, epochs=9, tolerance=1e6)
    assert len(run.losses) == 2
    assert same(run.parsed, run.weights[1])


@pytest.mark.parametrize(
    ("name", "change"),
    [
        ("diora", {"train": [[0, 1]] * 8}),
        ("diora", {"batch_size": 64}),
        ("diora", {"max_length": 1, "train": [[0, 1, 2]] * 8}),
        ("diora", {"train": [[0, 1]] * 8, "test": [[0, 1, 1, 0]]}),
        ("prpn", {"batch_size": 64}),
        ("urnng", {"train": [[0]] * 8}),
        ("tnpcfg", {"train": [[0]] * 8}),
        ("pcfg", {"train": [[0]] * 8}),
        ("onlstm", {"batch_size": 64}),
        ("onlstm", {"train": [[0, 1]]}),
        ("urnng", {"max_length": 1, "train": [[0, 1, 2]] * 8}),
    ],
)
def test_no_step_is_possible(train, name, change):
    run = train(name, **change)
    assert not run.losses and run.trained == run.untrained and run.trained[0]


def test_diora_takes_every_word_if_it_has_fewer_than_its_negatives(train):
    corpus = {"train": [[0, 1, 2, 3]] * 4, "test": [[0, 1, 1]]}
    many, every, fewer = (train("diora", negatives=count, **corpus).losses for count in (100, 4, 3))
    assert many == every != fewer


def test_prpn_with_one_batch(train):
    run = train("prpn", batch_size=10)
    assert [[loss] for loss in run.losses] == run.history and all(map(math.isfinite, run.losses))


def test_prpn_decays_after_a_bad_epoch_and_parses_with_its_best(train):
    fast, slow = (train("prpn", epochs=8, lr=0.3, lr_decay=factor).losses for factor in (0.9, 0.1))
    bad = next(epoch for epoch in range(2, 8) if fast[epoch - 1] > fast[epoch - 2])
    assert fast[:bad] == slow[:bad] and fast[bad] != slow[bad]
    run = train("prpn", epochs=bad, lr=0.3)
    assert same(run.parsed, run.weights[-2])


@pytest.mark.parametrize(("name", "decoder"), [("prpn", "unbiased"), ("onlstm", "split")])
def test_a_fair_decoder_changes_the_trees_alone(train, name, decoder):
    theirs, ours = train(name), train(name, decoder=decoder)
    assert ours.losses == theirs.losses
    assert ours.trained != theirs.trained


@pytest.mark.parametrize("name", PARSERS[5:])
def test_a_declared_fair_decoder_reads_the_same_training(train, name):
    theirs, ours = train(name), train(name, **load_plugin(name).parser.fair_decoder)
    assert ours.losses == theirs.losses
    assert [len(tree) for tree in ours.trained] == [len(sentence) - 1 for sentence in TEST]
    # Without ties, the first two authors' decoders are the fair ones.
    assert (ours.trained == theirs.trained) == (name != "tree-transformer")


@pytest.mark.parametrize("model", ["decomposed", "rank-space"])
def test_tnpcfg_has_one_step_for_each_batch_although_it_parses_by_differentiating(train, model):
    run = train("tnpcfg", model=model, track=True)
    assert [len(epoch) for epoch in run.history] == [7] * 3 and min(map(min, run.history)) > 0


def test_structformer_trees_are_those_of_its_whole_forward_pass(train, tmp_path):
    run = train("structformer")
    with Session(run.checkout, run.patches, run.job, print, tmp_path) as session:
        build_tree = session.function("tree_utils.py", "build_tree")
    outputs = [run.model.eval()(torch.tensor([ids]), torch.arange(len(ids))[None])[1] for ids in TEST]
    gaps = [output["distance"][0].tolist() for output in outputs]
    assert [spans(build_tree(*pair)) for pair in zip(gaps, TEST, strict=True)] == run.trained


def test_tree_transformer_trees_are_those_of_its_test_mode_which_pads(train, tmp_path):
    run = train("tree-transformer", lr=0.03, epochs=6)
    with Session(run.checkout, run.patches, run.job, print, tmp_path) as session:
        for unused in "nltk", "nltk.corpus", "transformers":
            session.provide(unused, Tree=None, stopwords=None, BertTokenizer=None)
        code = session.module("solver")
        session.replace(code, "dump_tree", lambda *arguments: "")
        rows = torch.tensor([[3, *(word + 4 for word in ids), *[0] * (59 - len(ids))] for ids in TEST])
        given = {"test_vecs": rows, "test_masks": (rows != 0)[:, None].int(), "model": run.model.eval()}
        texts, args = [" ".join(map(str, ids)) for ids in TEST], SimpleNamespace(batch_size=9)
        code.Solver.write_parse_tree(SimpleNamespace(**given, test_txts=texts, args=args, model_dir=tmp_path))
    theirs = [
        sorted(json.loads(line)) for line in (tmp_path / "result/brackets.json").read_text().splitlines()
    ]
    ours = [
        [span for span in tree if span != [0, len(ids)]] for tree, ids in zip(run.trained, TEST, strict=True)
    ]
    assert ours == theirs and len(ours[0]) > 2


def test_prpn_starts_as_in_old_torch(train):
    weights = train("prpn", epochs=0, nhid=200).parsed
    assert 0.35 < weights["parser.gate.2.weight"].mean() < 0.65
    assert 0.9 < weights["parser.gate.5.weight"].abs().max() * 200**0.5 <= 1


def test_urnng_q_coasts_in_epoch_two_and_then_freezes(train):
    first, second, third = train("urnng", w_dim=8, h_dim=8).weights
    assert first["emb.weight"].shape[1] == 8
    assert not same(first, second, "q_") and same(second, third, "q_")


def test_urnng_without_validation_runs_every_epoch_at_any_rate(train):
    run = train("urnng", epochs=16, lr=0.01, min_epochs=0, train=TRAIN[:1], tolerance=-1)
    assert len(run.losses) == 16 and same(run.parsed, run.weights[-1])


@pytest.mark.parametrize(("min_epochs", "decay", "min_lr"), [(0, 0.5, 0.03), (9, 0.1, 0.005)])
def test_urnng_with_the_training_loss_as_validation(train, min_epochs, decay, min_lr):
    options = {"min_epochs": min_epochs, "decay": decay, "min_lr": min_lr, "validation": "train-loss"}
    run = train("urnng", epochs=40, train=TRAIN[:3], **options)
    losses = dict(enumerate(run.losses, start=1))
    bad = next(e for e in losses if e > max(3, min_epochs) and losses[e] >= min(run.losses[2 : e - 1]))
    assert len(losses) == bad + math.floor(math.log(min_lr, decay))
    assert same(run.parsed, run.weights[run.losses.index(min(run.losses[2:]))])


def test_urnng_trees_are_those_of_its_parsing_script(train, tmp_path):
    run = train("urnng")
    sentences = [sentence for sentence in TEST if len(sentence) > 1]
    gold = [f"(S (S (T {a}) (T {b})){''.join(f' (T {w})' for w in rest)})" for a, b, *rest in sentences]
    (tmp_path / "gold").write_text("\n".join(gold))
    flags = [f"--{name}_file={tmp_path / name}" for name in ("out", "gold_out")]
    flags += [f"--data_file={tmp_path / 'gold'}", f"--model_file={run.scratch / 'model.pt'}"]
    with Session(run.checkout, run.patches, run.job, print, tmp_path) as session:
        session.apply_patches()
        script = session.module("parse")
        script.main(script.parser.parse_args(flags))
    lines = (tmp_path / "out").read_text().splitlines()
    nested = [re.sub(r"\(T (\d+)\)", r"\1,", line).replace("NT-1", "").replace(")", "),") for line in lines]
    assert [spans(literal_eval(tree)) for tree in nested] == [tree for tree in run.trained if tree]


def test_onlstm_trees_are_those_of_its_evaluator(train, tmp_path):
    run, trees = train("onlstm"), []
    sentences = [["end", *map(str, sentence), "end"] for sentence in TEST]
    words = SimpleNamespace(word2idx={str(word): word for word in range(9)} | {"end": 9})
    corpus = SimpleNamespace(dictionary=words, test_sens=sentences, test_trees=TEST, test_nltktrees=TEST)
    with Session(run.checkout, run.patches, run.job, print, tmp_path) as session:
        session.use("pickled_checkpoints")
        script = session.script("test_phrase_grammar.py")
        vars(script).update(numpy=numpy, torch=torch, Variable=lambda x: x, args=SimpleNamespace(wsj10=False))
        session.replace(script, "MRG", trees.append)
        session.replace(script, "MRG_labeled", lambda tree: None)
        session.replace(script, "get_brackets", lambda tree: (set(), 0))
        script.test(torch.load(run.scratch / "best.pt")[0], corpus, cuda=False)
    assert list(map(spans, trees)) == run.trained


def test_urnng_refuses_a_sentence_beyond_its_positions(train):
    with pytest.raises(Fault, match="at most 248 words"):
        train("urnng", test=[[0] * 249])


@pytest.mark.parametrize("name", PARSERS)
def test_the_worker_gives_the_same_numbers(train, run, name):
    here = train(name)
    first, *epochs, last = run(prepare(upstream(name), "upstream", "cpu", print), make_job(name))
    assert (first["trees"], last["trees"]) == (here.untrained, here.trained)
    assert [epoch["loss"] for epoch in epochs] == here.losses


@pytest.mark.parametrize("name", PARSERS)
def test_a_container_gives_the_same_numbers(daemon, run, name, monkeypatch):
    if not (base := os.environ.get("BBENCH_TEST_TORCH_BASE")):
        pytest.skip("BBENCH_TEST_TORCH_BASE does not name a local image with this environment's torch")
    monkeypatch.setenv("BBENCH_DOCKER_BASE", base)
    local, contained = (prepare(upstream(name), engine, "cpu", print) for engine in ("upstream", "docker"))
    monkeypatch.setattr(os, "getuid", lambda: 4321)  # a user whom the image does not know
    assert run(contained, make_job(name)) == run(local, make_job(name))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "decoders"), [("onlstm", ["coo", "split"]), ("prpn", ["authors", "unbiased"])]
)
def test_a_tracked_sweep_of_the_decoder_trains_once_and_changes_no_result(train, name, decoders, tmp_path):
    def rows(out, **settings):
        common = {"plugins": name, "engine": "upstream", "seeds": 1, "epochs": 2, "jobs": 1}
        found = bbench.run("palindrome:N=130", **common, **settings, out=tmp_path / out).runs()
        return {row.options["decoder"]: row for row in found.itertuples()}

    together = rows("together", sweep={"decoder": decoders}, track=True)
    assert len(list((tmp_path / "together").rglob("*.log"))) == 1
    assert together[decoders[0]].trees != together[decoders[1]].trees
    for decoder, row in together.items():
        alone = rows("alone", options={"decoder": decoder})[decoder]
        assert (row.trees, row.untrained_trees, row.losses) == (
            alone.trees,
            alone.untrained_trees,
            alone.losses,
        )
        assert len(row.llp_by_epoch) == 3 and row.llp_by_epoch[0] == row.untrained_llp
