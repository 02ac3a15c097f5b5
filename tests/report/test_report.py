"""The report, the tables for papers, and where a lean comes from."""

import base64
import json
import re
import shlex
from html.parser import HTMLParser
from xml.etree import ElementTree

import numpy as np
import pytest

from bbench.analysis.json_fields import cell_json
from bbench.report import means
from bbench.report.outline import all_series, sections
from bbench.report.provenance import commands, provenance
from bbench.report.structure import mirrored, span_shares
from bbench.report.style import Palette
from bbench.results.export import from_jsonl
from bbench.results.store import Store
from bbench.tables import methods
from bbench.tables import runs as tables
from bbench.tables.model import Column, Remark, Row, Table
from bbench.tables.showing import render
from browser import seen_on_a_phone
from support import Bbench, baseline_trees, planted_runs, results_of, summary_of, tree

# Untrained it branches left. Training turns it to the right for all but every fourth seed. Seed 9 fails.
TURNING = """
    from bbench import Checkpoint, Options, Parser, Tree, hookimpl

    class Own(Options):
        note: str = ""

    @hookimpl
    def bbench_describe():
        return Parser(name="turning", options=Own, seed_globals=False)

    @hookimpl
    def bbench_train(run):
        yield Checkpoint(False)
        if run.seed == 9:
            raise ValueError("<script>alert(1)</script>")
        yield Checkpoint(run.seed % 4 > 0, loss=1.0)

    @hookimpl
    def bbench_parse(model, sentences):
        split = (lambda start, end: start + 1) if model else (lambda start, end: end - 1)
        return [Tree(len(s), Tree.from_splits(len(s), split).spans, ties=int(model)) for s in sentences]
"""
NOTE = r"<b>$x^2$ & a|b_c \ 50%"


@pytest.fixture(scope="module")
def bbench(tmp_path_factory):
    bbench = Bbench(tmp_path_factory.mktemp("report"))
    bbench.install("turning", TURNING)
    corpora = ("--corpus", "ngram:L=5,M=2", "--corpus", "ngram:L=5,M=2,w=1.5")
    bbench("run", "--plugin", "turning", *corpora, "--seeds", "0-7", "--set", f"note={NOTE}", "--jobs", 1)
    bbench("run", "--plugin", "turning", *corpora[:2], "--seeds", "9-9", "--set", f"note={NOTE}", status=1)
    bbench("run", "--plugin", "left-branching", *corpora[:2], "--seeds", 7, "--jobs", 1)
    return bbench


@pytest.fixture(scope="module")
def summary(bbench):
    store = Store(bbench.folder / "results/local")
    return summary_of(store.records(), store.plans())


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.addresses, self.text = set(), [], ""
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.addresses += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.text += data


def test_the_change_is_paired_with_the_untrained_trees_and_ties_are_counted(summary):
    fixed, turning, _ = map(cell_json, summary.cells)
    assert turning["untrained"]["llp"] == {"mean": 0, "se": 0}
    assert turning["change"]["llp"]["mean"] == 0.75
    assert turning["change"]["llp"]["interval"] == pytest.approx((0.3630, 1.1370), abs=1e-4)
    assert (turning["ties"], turning["untrained_ties"]) == (
        {"decisions": 24, "tied": 6},
        {"decisions": 24, "tied": 0},
    )
    assert fixed["ties"] is None


def test_a_report_from_an_export_is_whole_offline_and_keeps_text_as_text(bbench):
    (bbench.folder / "runs.jsonl").write_text(bbench("export", "results/local").stdout)
    (old := bbench.folder / "runs-report/figures").mkdir(parents=True)
    (old / "stale.pdf").touch()
    (old.parent / "report.html").write_text('<span class="file">figures/stale.pdf</span>')
    assert bbench("report", "runs.jsonl").stdout.strip() == "runs-report/report.html"
    page = Page(bbench.folder / "runs-report/report.html")
    assert "left-branching: leans left. LLP 0.000 ± 0.000 on ngram:L=5,M=2, with 7 seeds" in page.text
    assert NOTE in page.text and "seed 9, failed: ValueError: <script>" in page.text
    assert not page.tags & {"script", "b", "link"}
    pictures = [address for address in page.addresses if not address.startswith("#")]
    drawn = [
        ElementTree.fromstring(base64.b64decode(own.removeprefix("data:image/svg+xml;base64,")))
        for own in pictures
    ]
    assert NOTE in "".join(drawn[1].itertext())
    figures = sorted((bbench.folder / "runs-report/figures").iterdir())
    assert len(figures) == 2 * len(pictures) == 12
    assert {path.read_bytes()[:4] for path in figures} == {b"%PDF", b"\x89PNG"}


def test_an_export_reads_back_as_saved_by_users_and_while_unfinished(bbench, tmp_path):
    records = Store(bbench.folder / "results/local").records()
    lines = bbench("export", "results/local").stdout.splitlines()
    edited = json.dumps(json.loads(lines[0]) | {"seed": 50, "trees": [[[0, 4]]]})
    file = tmp_path / "runs.jsonl"
    file.write_bytes("\r\n".join([*lines, "", lines[0], edited, lines[1][:50]]).encode("utf-8-sig"))
    folder = from_jsonl(Store(file))
    assert folder.records == records and not folder.disputed
    assert [re.search(r"line (\d+)", own)[1] for own in folder.unreadable] == [
        str(len(lines) + 3),
        str(len(lines) + 4),
    ]


def test_the_commands_repeat_exactly_these_runs(bbench, summary):
    for series in all_series(summary):
        planned = [
            bbench.json(*shlex.split(line)[1:], "--resume", "--dry-run")["cells"]
            for line in commands(series.parser)
        ]
        cells = [cell for own in planned for cell in own]
        assert sum(cell["done"] for cell in cells) == sum(cell.seeds for cell in series.parser.cells)
        assert sum(cell["to_run"] for cell in cells) == sum(len(cell.errors) for cell in series.parser.cells)


def test_the_versions_are_those_of_the_process_that_trained(summary):
    run = summary.cells[0].runs[0]

    def versions(**worker):
        own = {"python": "3.11.7", "bbench": "0.1.0", "numpy": "2.4.6", "torch": "2.13.0"}
        facts = run.provenance.model_copy(update={"versions": own, "worker_versions": worker or None})
        [parser] = summary_of([run.model_copy(update={"provenance": facts})]).parsers
        return provenance(parser)["Versions"]

    assert versions() == "bbench 0.1.0, numpy 2.4.6, python 3.11.7, torch 2.13.0"
    assert versions(python="3.8.18", torch="1.5.1") == "bbench 0.1.0, python 3.8.18, torch 1.5.1"


def test_the_overall_verdict_leaves_out_untestable_cells_and_says_when_it_is_out_of_reach(summary):
    runs = summary.cells[0].runs  # seven seeds that all lean left

    def parser_with(seeds):
        more = [run.model_copy(update={"cell": "another"}) for run in runs[:seeds]]
        [row] = tables.overall(summary_of(runs + more)).rows
        return " ".join([row.values[1], *map(str, row.remarks)])

    assert re.match("leans left.*too few seeds for a verdict on ngram:L=5,M=2, which takes 7", parser_with(1))
    assert re.match("undecided.*With 2 corpora, it takes at least 8 seeds", parser_with(7))


def test_asymmetry_is_not_called_no_lean_while_the_lean_is_undecided(summary):
    shapes = [tree("(a (b (c (d e))))"), tree("(a (((b c) d) e))")]
    run = summary.cells[0].runs[0]
    runs = [
        run.model_copy(update={"seed": seed, "trees": [list(shapes[seed % 2].spans)]}) for seed in range(10)
    ]
    said = results_of(runs).table("html", full=True)
    assert "<td>asymmetric" in said and "Whether it leans is undecided" in said


def test_the_figure_against_w_draws_the_means_and_their_errors(summary):
    series = all_series(summary)
    [section] = sections(summary, series)
    llp, _ = means.against_w(section, Palette(series)).figure.axes
    line, _, [bars] = llp.containers[1]
    np.testing.assert_allclose(line.get_xydata().astype(float), [[1, 0.75], [1.5, 0.75]], atol=0.02)
    np.testing.assert_allclose(bars.get_segments()[0][:, 1], [0.75 - 0.1637, 0.75 + 0.1637], atol=1e-4)


def test_the_heat_maps_mirror_is_that_of_the_mirrored_trees():
    trees = [tree("(a ((b c) (d e)))"), tree("(a (b (c (d e))))")]
    shares = span_shares(trees)
    assert (shares[1, 4], shares[1, 2], shares[0, 1]) == (1, 0.5, 0)
    np.testing.assert_array_equal(mirrored(shares), span_shares([own.mirror() for own in trees]))


def test_tables_for_papers_escape_users_text_and_keep_the_caveats(bbench, summary):
    markdown, latex = (
        bbench("summary", "results/local", "--full", "--format", "markdown").stdout,
        bbench("summary", "results/local", "--full", "--format", "latex").stdout,
    )
    assert r"\<b\>\$x^2\$ \& a\|b\_c \\ 50%" in markdown
    assert "| 8 (1 failed) | undecided ‡ |  | 0.750 ± 0.164 | 0.500 ± 0.327 |" in markdown
    assert "| leans left | LLP | 0.000 ± 0.000 | +0.750 [+0.363, +1.137] |" in markdown
    assert r"\$x\textasciicircum{}2\$ \& a\textbar{}b\_c \textbackslash{} 50\%" in latex
    assert all("not symmetric" in own and "one outcome" in own for own in (markdown, latex))


@pytest.mark.slow
def test_a_browser_draws_every_figure_on_a_narrow_screen(bbench, tmp_path):
    bbench("report", "results/local", "--out", tmp_path)
    seen = seen_on_a_phone(tmp_path / "report.html", tmp_path)
    assert seen["drawn"] == [True] * 6 and seen["overflow"] == 0 and seen["dead_links"] == 0
    assert seen["folded_height"] < 2500 and seen["opening"].startswith("left-branching has a lean of -1.000")
    assert NOTE in seen["text"] and "<script>alert(1)</script>" in seen["text"]


def test_the_methods_cite_what_was_used_and_the_bibtex_has_it(summary):
    text, entries = methods.paragraph(summary), methods.bibtex(summary)
    assert "ishii-miyao-symmetric" in text and "li-etal-2020" not in text and "1 failed" in text
    cited = set(",".join(re.findall(r"\\cite[pt]\{(.*?)\}", text)).split(","))
    assert cited == set(re.findall(r"@\w+\{(.*),", entries))
    prpn = summary_of(planted_runs("prpn", "ngram", baseline_trees("balanced", 20, 1)))
    assert "prpn \\citep{shen-etal-2018}" in methods.paragraph(prpn) and "Lexicon" in methods.bibtex(prpn)


def test_a_caveat_on_both_a_row_and_its_group_gets_one_mark():
    caveats = [Remark("Not symmetric.", True)]
    table = Table("Scores", [Column("Parser")], [Row(["mine"], "toy", caveats)], [], {"toy": caveats})
    assert r"mine \* |" in render([table], "markdown")


def test_a_page_says_which_row_a_remark_is_on_and_names_a_lone_corpus_once():
    rows = [Row(["mlp", "10"], "toy"), Row(["mlp", "45"], "toy", [Remark("Still improving.")])]
    page = render([Table("Scores", [Column("Probe"), Column("Size")], rows, [], {"toy": []}, keys=2)], "html")
    assert "<li>mlp 45: Still improving.</li>" in page and page.count("toy") == 1
