"""What the studies share: reading committed records, and the tables that pages show of them."""

import re
import subprocess
import sys
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import chdir, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from bbench import Listener
from bbench.analysis.summary import Summary, summarise
from bbench.results.folder import Folder
from bbench.results.store import Store
from bbench.statistics.verdicts import Evidence
from bbench.tables.phrases import verdict_words

ROOT = Path(__file__).resolve().parents[1]
RESULTS = ROOT / "results"
Rows = Iterator[list[str]]
#: A table's place in a page. The blank line ends the table for Markdown.
PLACE = re.compile(r"^<!-- table: (\S+) -->\n.*?^<!-- end -->$", re.S | re.M)


def load(*folders: Path) -> Summary:
    stores = [Store(folder, Listener()) for folder in folders]
    with warnings.catch_warnings(action="error", category=UserWarning):  # damage, or copies that differ
        records = {(own.cell, own.seed): own for store in stores for own in store.records()}
        return summarise(Folder(list(records.values()), [plan for store in stores for plan in store.plans()]))


def bbench(*arguments: str | Path) -> str:
    """What the command prints."""
    return subprocess.check_output([sys.executable, "-m", "bbench", *arguments], encoding="utf-8")


@contextmanager
def joined(data: Path, files: Mapping[str, str]) -> Iterator[None]:
    """Work in a new folder, where each of `files` joins those of `data` that match its pattern."""
    with TemporaryDirectory() as folder, chdir(folder):
        for name, pattern in files.items():
            if not (parts := sorted(data.glob(pattern))):
                sys.exit(f"{data} has no {pattern}. docs/studies/treebanks.md says where to get them.")
            Path(name).write_bytes(b"".join(path.read_bytes() for path in parts))
        yield


def twin_words(evidence: Evidence) -> str:
    """A twin's parts are shown in signed Colless, so it matters when the other metric decided."""
    return verdict_words(evidence) + (" by LLP" if evidence.leaning and evidence.metric == "llp" else "")


def as_markdown(table: Iterable[Sequence[str]], text_columns: Sequence[int] | None = None) -> str:
    """The first row holds the headings. Given `text_columns`, the others are aligned to the right."""
    head, *rows = table
    left = range(len(head)) if text_columns is None else text_columns
    rule = "".join("|---" if at in left else "|--:" for at in range(len(head))) + "|"
    first, *others = (f"| {' | '.join(row)} |" for row in (head, *rows))
    return "\n".join([first, rule, *others])


def pages() -> list[Path]:
    return [ROOT / "README.md", RESULTS / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]


def filled(page: str, tables: Mapping[str, str]) -> str:
    """The page, with each of these tables in its place."""
    return PLACE.sub(
        lambda at: f"<!-- table: {at[1]} -->\n{tables[at[1]]}\n\n<!-- end -->" if at[1] in tables else at[0],
        page,
    )
