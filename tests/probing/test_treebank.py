"""CoNLL-U as users save it, and the three parts."""

import pytest

from bbench import UsageError
from bbench.probing.probe.settings import ProbeSettings
from bbench.probing.splits import Splits, words_of
from bbench.probing.treebank import Annotation, read_treebank, require_trees
from planted import line, write_parts

CLEAN = "\n".join(
    [
        "# text = #café didn't",
        line(1, "#café", "NOUN", 2, "nsubj:pass", "café"),
        "2-3\tdidn't" + "\t_" * 8,
        line(2, "did", "AUX", 0, "root", "do", "Mood=Ind|Tense=Past|VerbForm=Fin"),
        "2.1\tgo" + "\t_" * 8,
        line(3, "_", "PUNCT", 2, "punct"),
    ]
)


def read(tmp_path, content):
    (path := tmp_path / "a.conllu").write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_treebank(path)


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n") + "\r\n\r\n",
        "\n\n" + CLEAN.replace("\n", " \n") + "\n \n\n",
        CLEAN.replace("é", "e\u0301"),
    ],
)
def test_a_file_as_it_is_really_saved(tmp_path, content):
    [sentence] = read(tmp_path, content)
    assert sentence.gold == Annotation(
        ("#café", "did", "_"),
        ("café", "do", "_"),
        ("NOUN", "AUX", "PUNCT"),
        ("noun", "aux", "punct"),
        ("_", "Past", "_"),
        (2, 0, 2),
        ("nsubj", "root", "punct"),
    )
    assert sentence.is_punctuation() == [False, False, True]


def heads(*values):
    return "# a comment\n" + "\n".join(line(at, "w", head=head) for at, head in enumerate(values, 1))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (heads(0, "x"), "line 3: the head is 'x'"),
        (heads(0, 3), "line 3: .* from 0 to 2"),
        (heads(0, -1), "line 3: the head is '-1'"),
        (heads(0, "_"), "line 3: the word has no head"),
        (heads(0, 1, 0), "line 4: a second word has head 0"),
        (heads(0, 2), "line 3: the heads run in a circle"),
        (heads(2, 3, 4, 3, 0), "line [45]: the heads run in a circle"),
        (heads(2, 1), "the heads run in a circle"),
        (heads(0).replace("NOUN", ""), "line 2: a field is empty"),
        (heads(0).replace("\t", " "), "line 2: .* between tabs"),
        (heads(0) + "\n" + heads(0), "line 4: .* blank line between sentences"),
        (heads(*range(501)), "line 2: .* limit is 500"),
        (CLEAN.encode("utf-16"), "Save it as UTF-8"),
        (line(1, "_"), "Merge its text in"),
        ("# only a comment\n", "holds no sentences"),
    ],
    ids=lambda value: value[-20:] if isinstance(value, str) else "bytes",
)
def test_a_fault_gets_its_file_and_line(tmp_path, content, message):
    with pytest.raises(UsageError, match=f"a.conllu.*{message}"):
        require_trees(read(tmp_path, content))


def test_the_deepest_tree_is_a_tree(tmp_path):
    [sentence] = read(tmp_path, heads(*range(500)))
    require_trees([sentence])
    assert len(sentence.lines) == 500


def test_tags_need_no_trees_and_trees_need_no_tags(tmp_path):
    untagged = write_parts(
        tmp_path, lambda rng: f"{line(1, rng.random(), '_')}\n{line(2, 'b', '_', 1, 'x')}\n\n"
    )
    ProbeSettings(task="edges", probe="mlp1").check(untagged)
    with pytest.raises(UsageError, match=r"train\.conllu, line 1: the word has no XPOS"):
        ProbeSettings(task="xpos", probe="mlp1").check(untagged)
    headless = write_parts(tmp_path, lambda rng: f"{line(1, rng.random(), head='_')}\n\n")
    ProbeSettings(task="upos", probe="mlp1").check(headless)
    with pytest.raises(UsageError, match="no head"):
        ProbeSettings(task="edges", probe="mlp1").check(headless)


def test_development_data_comes_from_training_and_never_from_the_test_file(tmp_path):
    whole = write_parts(tmp_path, lambda rng: f"{line(1, rng.random())}\n\n")
    train, test = tmp_path / "train.conllu", tmp_path / "test.conllu"
    splits = Splits.read([train], None, test)
    assert (len(splits.train), len(splits.dev)) == (270, 30)
    assert sorted(words_of(splits.train + splits.dev)) == sorted(words_of(whole.train))
    assert splits.facts == Splits.read([train], None, test).facts and splits.facts.notes == []
    (copy := tmp_path / "copy.conllu").write_text(test.read_text())
    for training, dev in (([train], copy), ([train, test], None)):
        with pytest.raises(UsageError, match="must not see the test sentences"):
            Splits.read(training, dev, test)
    copy.write_text(test.read_text() + "".join(train.read_text().splitlines(True)[:100]))
    assert Splits.read([train], None, copy).facts.notes[0].startswith("50 of 150 test sentences")
