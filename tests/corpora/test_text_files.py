"""Plain text and CoNLL-U, as users bring them."""

import csv
import io
import os

import pytest

from bbench import UsageError, load_corpus, read_trees
from bbench.trees.formats import lines

CLEAN = "a b c\nb c d\n"
CONLLU = "".join(
    line + "\t_" * (9 - line.count("\t")) + "\n" if line[:1].isdigit() else line + "\n"
    for line in [
        "# sent_id = 1",
        "# text = don't #go",
        "1-2\tdon't",
        "1\tdo",
        "2\tn't",
        "2.1\tgone",
        "3\t#go",
        "4\t!\t!\tPUNCT",
        "",
        "1\t#",
        "2\tNew York",
    ]
)


def sentences(spec):
    return [sentence.words for sentence in load_corpus(spec).test]


@pytest.mark.parametrize(
    "content",
    [
        "a b c\n\nb c d",
        "a\tb  c \n b c\t\td\n",
        "\ufeffa b c\r\nb c d\r\n",
        "a b c\rb c d\r",
        "a\u3000b\u00a0c\n\ufeffb c d\n",
    ],
)
def test_spacing_and_line_ends_change_nothing(write, content):
    clean, other = (load_corpus(f"text:{write(text)}") for text in (CLEAN, content))
    assert other.content_hash == clean.content_hash
    assert [sentence.words for sentence in other.test] == [tuple("abc"), tuple("bcd")]


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "shift_jis"])
def test_another_encoding_is_refused(write, encoding):
    with pytest.raises(UsageError, match=r"in\.txt is not UTF-8.*Save it as UTF-8"):
        load_corpus(f"text:{write('猫 が いる'.encode(encoding))}")


def test_a_one_word_sentence_gets_a_tree_in_its_place_and_is_left_out(bbench, write):
    spec = "text:" + write("a b c\nz\nc b a\n")
    [cell] = bbench.json("run", "--corpus", spec, "--plugin", "right-branching", "--seeds", 1)["cells"]
    assert (cell["left_out"], cell["llp"]["mean"]) == (1, 1)
    assert bbench.rows()[0]["trees"] == [[[0, 3], [1, 3]], [], [[0, 3], [1, 3]]]


def test_brackets_in_words_survive_being_written_and_read_back(bbench, write):
    spec = "text:" + write("f(x) :) (\n")
    [cell] = bbench.json("run", "--corpus", spec, "--plugin", "left-branching", "--seeds", 1)["cells"]
    [parse] = read_trees(write(cell["most_frequent_tree"]["brackets"], "back.txt"))
    assert (parse.words, parse.tree.spans) == (("f(x)", ":)", "("), ((0, 3), (0, 2)))
    assert list(read_trees(write(str(parse), "again.txt"))) == [parse]


@pytest.mark.parametrize("line", ["v0 v1 V1 v2", "<s> <unk> </s> _", "[red] <b> =1+1 #", "# ; * 0", "( a b"])
def test_odd_words_are_ordinary_words(write, line):
    corpus = load_corpus(f"text:{write(line)}")
    assert corpus.test[0].words == tuple(line.split())
    assert len(set(corpus.test[0].ids)) == len(line.split())


def test_the_unknown_word_is_never_a_word_of_the_file(write):
    assert sentences("text:" + write("<unk> a rare\n<unk> a\n") + ",min_count=2")[0] == (
        "<unk>",
        "a",
        "<unk1>",
    )


def test_markup_and_formulas_stay_text(bbench, write):
    spec = "text:" + write("=1+1 <b> [red]\n")
    assert (
        "(=1+1 (<b> [red]))"
        in bbench("run", "--corpus", spec, "--plugin", "right-branching", "--seeds", 1, "--full").stdout
    )
    [row] = csv.DictReader(io.StringIO(bbench("export", "results/local", "--format", "csv").stdout))
    assert "=1+1" in row["corpus_facts"]
    assert not any(value.startswith("=") for value in row.values())


@pytest.mark.parametrize(
    "content", ["猫がいる。\n犬もいる。\n", "吾輩は猫である、名前はまだ無い。\n" * 3 + "New York は遠い。\n"]
)
def test_text_without_spaces_is_refused(write, content):
    with pytest.raises(UsageError, match="must be separated by spaces"):
        load_corpus(f"mirror:{write(content)}")


def test_the_record_says_what_a_length_limit_dropped(bbench, write):
    spec = "text:" + write("a b c\na b c d\nb c d e f\n") + ",max_length=3"
    assert (
        "2 sentences over max_length"
        in bbench("run", "--corpus", spec, "--plugin", "balanced", "--seeds", 1, "--full").stdout
    )
    assert bbench.rows()[0]["corpus_facts"]["dropped"] == {"too_long": 2}
    with pytest.raises(UsageError, match="No sentence remains of the 3"):
        load_corpus("text:in.txt,max_length=2")
    with pytest.raises(UsageError, match="No parser reads over 200 words"):
        load_corpus("text:" + write("w " * 201))


def test_a_treebanks_markup_is_never_a_sentence(write):
    marked = "<DOC>\n<DATE> 1996-02-10 </DATE>\n<S ID=1>\n{}\n</S>\n<S ID=2>{}</S>\n</DOC>\n"
    for content in ("a b c", "<s> d"), ("(S (N a) (V b) (N c))", "(S (N <s>) (V d))"):
        assert sentences("text:" + write(marked.format(*content))) == [tuple("abc"), ("<s>", "d")]
    with pytest.raises(UsageError, match="Negra's export format"):
        load_corpus("text:" + write("#BOS 1 1 985275570 1\nEulen NN -- SB 500\n#500 S -- -- 0\n#EOS 1\n"))


@pytest.mark.parametrize("first", ["Number of words: 9", "loading model from m.pt", "<b> id=1 </b>"])
def test_a_sentence_that_reads_like_a_scripts_message_stays(write, first):
    assert sentences("text:" + write(f"{first}\na b c\n"))[0] == tuple(first.split())


def test_conllu(write):
    assert sentences(f"text:{write(CONLLU)}") == [("do", "n't", "#go", "!"), ("#", "New York")]
    assert sentences("text:in.txt,punctuation=drop")[0] == ("do", "n't", "#go")
    assert sentences(f"text:{write(CONLLU.rstrip())}")[1] == ("#", "New York")


def test_a_written_corpus_keeps_its_number_of_words(bbench, write):
    assert bbench("corpus", "write", f"text:{write(CONLLU)}", "--split", "test").stdout.endswith(
        "# New_York\n"
    )


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CONLLU.replace("\n\n", "\n"), "line 9: word 1 stands where word 5 should"),
        (CONLLU.replace("3\t#go\t_", "3\t#go"), "line 7: a CoNLL-U line"),
        (CONLLU.replace("\t", " "), "line 3: a CoNLL-U line"),
    ],
)
def test_broken_conllu_is_not_taken_for_text(write, content, message):
    with pytest.raises(UsageError, match=message):
        load_corpus(f"text:{write(content)}")


def test_a_broken_treebank_is_not_taken_for_text_unless_asked(write):
    with pytest.raises(UsageError, match=r"line 1: .*never closed.*format=text"):
        load_corpus("text:" + write("(S (X a) (X b)\n"))
    assert len(sentences("text:in.txt,format=text")[0]) == 5


def test_limits(write):
    with pytest.raises(UsageError, match="line 2: a sentence has over 10,000 words"):
        load_corpus("text:" + write("a b\n" + "w " * 10_001))
    assert load_corpus("text:" + write("a b\n" + "w " * 201)).dropped == {"too_long": 1}
    with pytest.raises(UsageError, match="line 1: it has over 10,000,000 characters"):
        load_corpus("text:" + write("w" * (lines.MAX_LINE_CHARACTERS + 1)))
    os.truncate("in.txt", lines.MAX_FILE_BYTES + 1)
    with pytest.raises(UsageError, match="over 1 GB"):
        load_corpus("text:in.txt")


def test_real_conllu_has_one_sentence_for_each_id(data):
    for path in (data / "ud_english_ewt/en_ewt-ud-dev.conllu", data / "ud_japanese_gsd/ja_gsd-ud-dev.conllu"):
        assert len(sentences(f"text:{path}")) == path.read_text(encoding="utf-8").count("# sent_id = ")
