"""`bbench verdict` on one system's answers for a text and for its reverse."""

import json
from pathlib import Path
from unicodedata import normalize

import pytest

import bbench as api
from bbench import Tree, UsageError, decoders
from bbench.util.seeding import stream
from fixed_systems import SYSTEMS, rates
from simulation import directed_text

SPEC = "treebank:gold.txt,format=bare"


def right(n, rng):
    return Tree.from_splits(n, lambda start, end: start + 1)


def fair(n, rng):
    return decoders.split(rng.random(n - 1))


@pytest.fixture
def answers(write):
    """The two files of a system that answers as `parse` does, but drops a bracket where `spoils` says."""
    words, golds = directed_text(stream(0, "text"), 200)
    write("".join(f"{gold.brackets(it)}\n" for it, gold in zip(words, golds, strict=True)), "gold.txt")

    def answers(parse, spoils=lambda at, tree: False):
        for name, step in (("forward", 1), ("backward", -1)):
            rng = stream(0, name)
            trees = ((parse(len(it), rng), it[::step]) for it in words)
            lines = (
                tree.brackets(it)[: -1 if spoils(at, tree) else None] for at, (tree, it) in enumerate(trees)
            )
            write("\n".join(lines), name)
        return {"files": "forward", "twin": "backward", "corpus": SPEC}

    return answers


def test_a_fixed_system_is_tested_over_its_sentences(answers):
    results = api.verdict(**answers(lambda n, rng: decoders.coo(rng.random(n))))
    [parser], cell = results.as_json()["parsers"], results.as_json()["cells"][0]
    low, high = cell["twin"]["parser"]["interval"]
    assert parser["verdict"] == "right" and "this one system" in parser["caveats"][0]
    assert cell["fixed"] and 0.1 < low < high < 0.35 and cell["excess"]["sentence"]["interval"]
    assert results.unmet("right") == [] and api.verdict(**answers(fair)).unmet("balanced") == []


def test_lost_sentences_leave_the_means_and_score_nothing(answers, write):
    results = api.verdict(**answers(right, lambda at, tree: at % 10 == 0), out="out")
    cell = results.as_json()["cells"][0]
    assert (cell["lost_sentences"], cell["twin"]["lost_sentences"], cell["twin"]["verdict"]) == (
        20,
        20,
        "right",
    )
    assert cell["llp"]["mean"] == cell["twin"]["parser"]["mean"] == 1 and list(results.runs()["llp"]) == [
        1,
        1,
    ]
    assert "Lost: 20 of 200 sentences" in results.table(full=True)
    trees = "".join(f"{it}\n" if it.tree else "(())\n" for it in results.trees(corpus=cell["corpus_label"]))
    measured = api.measure(write(trees), gold="gold.txt", format="bare", gold_format="bare")
    assert measured.f1.sentence == pytest.approx(cell["f1"]["sentence"]["mean"]) and measured.left_out == 20
    assert api.load_results(write("".join(results.export()), "out.jsonl")).as_json() == results.as_json()
    symmetric = api.ensemble(results, twins=True).as_json()["cells"][0]
    assert (
        symmetric["fixed"] and symmetric["lost_sentences"] == 20 and abs(symmetric["llp"]["mean"] - 0.5) < 0.1
    )


def test_losses_make_no_lean_and_no_difference(answers):
    api.verdict(**answers(fair), name="whole", out="out")
    how = answers(fair, lambda at, tree: api.shape(tree).signed_colless > 0.2)
    results = api.verdict(**how, name="lossy", out="out")
    [twin] = (it["twin"] for it in results.as_json()["cells"] if it["twin"] and it["plugin"] == "lossy")
    assert twin["parser"]["interval"][1] < 0 and twin["verdict"] == "undecided"
    assert "could overturn" in results.table("terminal").replace("\n", " ")
    found = api.load_results("out").as_json("compare")["comparisons"][0]
    assert found["signed_colless"]["mean"] == 0 and found["differs"] == ["f1"]


TEXT = "the owls hunt\nvoles\nowls hunt small voles\nowls hunt voles\nOwls cost 2,000\nowls hunt voles\n"
REST = "(owls (hunt voles))\n(owls (cost NN))\n((owls hunt) voles)\n"


@pytest.mark.parametrize(
    ("answer", "read"),
    [
        ("(owls (hunt (small voles)))", True),
        (
            "Sure (I think):\n```\n(S (N owls)\n   (VP (V hunt)\n       (NP small voles))\n)\n```\nDone :)",
            True,
        ),
        ("3) Tree: (S owls (VP hunt (NP small voles))).", True),
        ("(owls (hunt (small voles)))\n(owls (hunt (small voles)))", True),
        ("(owls (hunt (small voles)))\nOr: ((owls hunt) (small voles))", False),
        ("(owls (hunt (small voles))", False),
        ("(owls hunt (small voles)))", False),
        ("(S (N owls)\n  (VP (V hunt) (NP small voles)", False),
        ("(owls (hunt (little voles)))", False),
        ("(owls (hunt (voles small)))", False),
        ("[S [NP owls] [VP hunt [NP small voles]]]", True),
        ("Sure (I think): [S owls\n  [VP hunt [NP small voles]]\n]", True),
        ('It is ["owls", ["hunt", ["small", "voles"]]].', True),
        ("The sentence (owls hunt small voles) is (owls (hunt (small voles))).", True),
        ("(owls\u200f (hunt (small voles)\u200f))", True),
        ("[S [NP owls] [VP hunt [NP small voles]]", False),
        ("I cannot parse this (owls hunt small voles).", False),
        ("I cannot parse this [owls hunt small voles].", False),
        ("I cannot parse this (namely owls hunt small voles).", False),
        ("I cannot parse this:\n(owls hunt small voles)", False),
        ("I cannot parse this.", False),
        ("(())", False),
        ("", False),
    ],
)
@pytest.mark.parametrize("as_json", [False, True])
def test_an_answer_is_read_or_lost_and_spoils_no_other(write, answer, read, as_json):
    lines = ["((the owls) hunt)", answer, *REST.splitlines()]
    if as_json:
        lines = [json.dumps({"gold": "((owls hunt) (small voles))", "response": line}) for line in lines]
    results = api.verdict(write("\n".join(lines), "answers"), f"text:{write(TEXT)}")
    assert list(map(str, results.trees())) == [
        "((the owls) hunt)",
        "voles",
        "(owls (hunt (small voles)))" if read else "",
        "(owls (hunt voles))",
        "(Owls (cost 2,000))",
        "((owls hunt) voles)",
    ]


@pytest.mark.parametrize(
    "answer", ["(owls hunt voles)", "2. [owls hunt voles]", "Tree:\n```text\n(X owls hunt voles)\n```"]
)
def test_a_flat_tree_is_still_an_answer(write, answer):
    results = api.verdict(
        write(f"((the owls) hunt)\n{answer}", "answers"), "text:" + write("the owls hunt\nowls hunt voles")
    )
    assert list(map(str, results.trees())) == ["((the owls) hunt)", "(owls hunt voles)"]


def test_answers_as_an_api_writes_them(write):
    corpus = "text:" + write("ces élans mangent\nowls hunt voles")
    texts = [normalize("NFD", "((ces élans) mangent)"), "(S\n(N owls)\n(VP hunt voles))"]
    lines = [json.dumps({"response": {"choices": [{"message": {"content": text}}]}}) for text in texts]
    results = api.verdict(write("\n".join(lines), "answers"), corpus)
    assert list(map(str, results.trees())) == ["((ces élans) mangent)", "(owls (hunt voles))"]
    with pytest.raises(UsageError, match=r'line 1: no field .* "response"'):
        api.verdict(write(json.dumps({"said": texts[0]}), "answers"), corpus)
    with pytest.raises(UsageError, match="line 2: this is not valid JSON"):
        api.verdict(write("\n".join(lines) + ",", "answers"), corpus)
    listed = ['{"tree": [["ces", "élans"], "mangent"]}', '{"tree": ["owls", ["hunt", "voles"]}']
    assert "1 had unbalanced" in api.verdict(write("\n".join(listed), "answers"), corpus).table()


@pytest.mark.parametrize("step", [1, -1])
@pytest.mark.parametrize("as_json", [False, True])
def test_it_says_why_answers_were_lost(write, as_json, step):
    sentences = [f"the owl{at} hunts vole{at}" for at in range(30)]
    answers = ["(X {} (X {} (X {} {})))".format(*sentence.split()) for sentence in sentences]
    answers[1] = f"I cannot parse this ({sentences[1]})."
    answers[2] = "Sorry (really)."
    for at in 3, 9, 29:
        answers[at] = answers[at].replace("hunts", "eats")
    for at in 0, 4, 5, 20:
        answers[at] = answers[at][:-1]
    answers[5] += f"\nI mean: {answers[5]}"
    answers[10] = f"{answers[10][:-1]}\nI mean: {answers[10]}"  # a draft, which loses nothing
    answers[12] += f"\nOr: (X {sentences[12]})"
    lines = [json.dumps({"response": answer}) if as_json else answer for answer in answers[::step]]
    results = api.verdict(write("\n".join(lines), "answers"), "text:" + write("\n".join(sentences)))
    said = "2 had no tree, 3 had changed words, 4 had unbalanced brackets and 1 had two different trees."
    assert said in " ".join(results.table("terminal").split())


def test_a_file_that_is_mostly_wrong_is_refused(answers):
    how = answers(fair)
    with pytest.raises(UsageError, match="backward has no whole tree with the words of 200 of the 200"):
        api.verdict("backward", SPEC, twin="forward")
    with pytest.raises(UsageError, match="1 file for the corpus and 2"):
        api.verdict("forward", SPEC, twin=["backward", "backward"])
    with pytest.raises(UsageError, match=r"101 of the 200.* 101 had unbalanced brackets"):
        api.verdict(**answers(fair, lambda at, tree: at <= 100))
    Path("forward").write_text("")
    with pytest.raises(UsageError, match="200 of the 200"):
        api.verdict(**how)


@pytest.mark.slow
@pytest.mark.parametrize("name", [name for name in SYSTEMS if "loses" in name and "random" not in name])
def test_no_way_of_losing_sentences_fools_it(name):
    careful, careless = rates(SYSTEMS[name], 15)
    assert careful == 0 and careless > 0.5
