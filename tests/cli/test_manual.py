"""Every command that the README and the manual show is run by bash, as written, on tiny stand-in files.

A page's blocks run in order in one shell and one folder, so a new block needs nothing here. If it names a
new file, add that to tests/stand_ins.py. The tables below hold every exception.
"""

import os
import re
import shlex
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from textwrap import dedent

import pytest
import torch
import typer

from bbench.cli import app
from stand_ins import ROOT, train_local_results, write_stand_ins

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md")), ROOT / "results/README.md"]
PROGRAMS = Path(sys.executable).parent

#: The maintainers' scripts are not run: they work on the checkout itself, or on whole treebanks.
NOT_RUN = [
    "scripts/test",
    "scripts/rebuild.py",
    "scripts/reproduce",
    "scripts/real_language.py",
    "scripts/urnng_steps.py",
    "scripts/measure-controls",
]

#: The flags added to a command that has no file to shrink, by how the command starts.
LIMITS = {
    "bbench symmetry": "|| test $? = 3",  # the pages show its output, even where that is `broken`
    # 30 or 100 seeds for up to 30 epochs, on 3,000 generated sentences, take minutes.
    "bbench run --plugin prpn --corpus ngram:L=20,M=8": "--seeds 2 --epochs 1",
    "bbench run --plugin prpn --corpus palindrome --set hard=false": "--seeds 2 --epochs 1",
    # So do 100 seeds of two parsers on two corpora.
    "bbench run --plugin pcfg --plugin tests/fidelity/pcfg_their_ties.py": "--seeds 2 --epochs 1",
    # The paper's grid is 5,400 runs, and the tests' cluster has two cores.
    "bbench run --preset paper --executor slurm": "--corpus palindrome:N=64 --seeds 2 --epochs 1 --jobs 1",
}

#: Blocks of text that no command prints exactly, by how they start.
NOT_PRINTED = [
    "prpn has a lean of",  # the README's figures vary with the processor
    "((on reyre)",  # examples of gold trees
    "f1:published|",  # and of a signature
]


@dataclass(frozen=True)
class Need:
    """Something that a machine may lack. A command must then end in a refusal that names it."""

    at_hand: bool
    refusal: str
    status: int = 2
    hidden_by: str = ""  # a prefix to the command, for what may be there but is not the tests' to use


def repositories(*names, status=2):
    sources = os.environ.get("BBENCH_SOURCES")
    at_hand = bool(sources) and all(Path(sources, name).expanduser().is_dir() for name in names)
    return Need(at_hand, "BBENCH_SOURCES is set, but", status)


GPU = Need(torch.cuda.is_available(), "sees no GPU")
#: Only the private cluster of .ci/slurm-cluster gets jobs.
SLURM = Need(
    at_hand=bool(os.environ.get("BBENCH_TEST_SLURM")),
    refusal="sbatch, srun and squeue are not on the PATH",
    hidden_by=shlex.join(["env", f"PATH={PROGRAMS}"]),
)
#: What a command needs, by how it starts. The longest start counts.
NEEDS = {
    "bbench run --plugin prpn --engine upstream": repositories("prpn"),
    # This plugin opens the repository only when it parses, so its runs fail with the refusal.
    "bbench run --plugin pcfg --plugin tests/fidelity/pcfg_their_ties.py": repositories("pcfg", status=1),
    "bbench run --preset paper --executor slurm": SLURM,
    "bbench fidelity": repositories("diora", "prpn", "urnng"),
    "bbench fidelity --plugin pcfg": repositories("pcfg"),
    "bbench fidelity --device cuda": GPU,
    "bbench benchmark": repositories("diora", "prpn", "urnng", "pcfg"),
}

PRELUDE = """\
set -o errexit -o errtrace -o nounset -o pipefail
trap 'echo "This failed: $BASH_COMMAND" >&2' ERR
refused() {
  local expected=$1 cause=$2 status=0 message
  shift 2
  message=$("$@" 2>&1) || status=$?
  echo "$message" >&2
  if [[ $status != "$expected" || $(tr -s '[:space:]' ' ' <<<"$message") != *"$cause"* ]]; then
    echo "This ended with $status, and not in the refusal '$cause': $*" >&2
    exit 1
  fi
}
"""


def blocks(page, language):
    fenced = re.findall(r"^ *```(\w*)\n(.*?)^ *```", page.read_text(encoding="utf-8"), re.M | re.S)
    return [dedent(code) for named, code in fenced if named == language]


def shown_lines(page):
    """The lines of a page's shell blocks. A line that is continued counts as one."""
    return "".join(blocks(page, "sh")).replace("\\\n", "").splitlines()


def command_in(line):
    return " ".join(line.partition(" # ")[0].split())


def lines_to_run(page):
    return [line for line in shown_lines(page) if not set(command_in(line).split()) & set(NOT_RUN)]


def entry_for(line, table):
    """The longest key of the table whose words start the line's command, or None."""
    starts = [start for start in table if f"{command_in(line)} ".startswith(f"{start} ")]
    return max(starts, key=len, default=None)


def as_run(line):
    """The line as written, unless it has a limit or needs what this machine lacks."""
    limit = LIMITS.get(entry_for(line, LIMITS))
    need = NEEDS.get(entry_for(line, NEEDS))
    if limit:
        line = f"{command_in(line)} {limit}"
    if need and not need.at_hand:
        line = f"refused {need.status} {shlex.quote(need.refusal)} {need.hidden_by} {line}"
    return line


def assumes_local_results(lines):
    before_any_run = "\n".join(lines).partition("bbench run")[0]
    return "results/local" in before_any_run


@pytest.fixture
def follow(own_cache, bbench):
    """Run lines of the manual among the stand-ins, and return what they print."""
    write_stand_ins(bbench.folder)
    no_sources = bbench.folder / "no-sources"
    no_sources.mkdir()
    bbench.env["BBENCH_SOURCES"] = os.environ.get("BBENCH_SOURCES") or str(no_sources)  # or bbench clones
    bbench.env["HF_HUB_OFFLINE"] = "1"
    bbench.env["PATH"] = os.pathsep.join([str(bbench.folder / "bin"), str(PROGRAMS), bbench.env["PATH"]])

    def follow(lines):
        if assumes_local_results(lines):
            train_local_results(bbench)
        script = PRELUDE + "\n".join(map(as_run, lines))
        done = subprocess.run(
            ["bash", "-c", script],
            cwd=bbench.folder,
            env=bbench.env,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
        )
        assert done.returncode == 0, done.stderr
        assert "Traceback" not in done.stderr
        return done.stdout

    return follow


def check_the_readme(printed, folder):
    assert re.search(r"^prpn has a lean of \+.*\n(.*\n)*.* 12 .* leans right$", printed, re.M)
    assert "neighbours (decoder=split): symmetric" in printed and "balanced by" in printed
    [report] = re.findall(r"^\S+\.html$", printed, re.M)
    assert (folder / report).is_file()


def check_the_tutorial(printed, folder):
    assert "@inproceedings" in (folder / "references.bib").read_text()


FURTHER_CHECKS = {ROOT / "README.md": check_the_readme, ROOT / "docs/tutorial.md": check_the_tutorial}


@pytest.mark.slow
@pytest.mark.parametrize(
    "page", [pytest.param(page, id=str(page.relative_to(ROOT))) for page in PAGES if lines_to_run(page)]
)
def test_a_pages_commands_run_and_print_what_it_shows(page, follow, tmp_path):
    printed = follow(lines_to_run(page))
    for text in blocks(page, "text"):
        if not text.startswith(tuple(NOT_PRINTED)):
            assert " ".join(text.split()) in " ".join(printed.split())
    if page in FURTHER_CHECKS:
        FURTHER_CHECKS[page](printed, tmp_path)


@pytest.mark.skipif(not SLURM.at_hand, reason="needs the Slurm cluster that .ci/slurm-cluster starts")
def test_the_commands_for_slurm(follow, bbench):
    """Apart from their page, so that CI can run them beside its cluster without repeating the rest."""
    lines = [line for page in PAGES for line in lines_to_run(page)]
    follow([line for line in lines if NEEDS.get(entry_for(line, NEEDS)) is SLURM])
    assert {row["status"] for row in bbench.rows()} == {"ok"}


def test_every_exception_is_for_something_that_a_page_shows():
    lines = [line for page in PAGES for line in shown_lines(page)]
    for table in (LIMITS, NEEDS):
        assert set(table) - {entry_for(line, table) for line in lines} == set()
    assert set(NOT_RUN) - {word for line in lines for word in command_in(line).split()} == set()
    texts = [text for page in PAGES for text in blocks(page, "text")]
    assert [start for start in NOT_PRINTED if not any(text.startswith(start) for text in texts)] == []


def test_no_command_is_in_a_block_that_is_not_run():
    for page in PAGES:
        for language in ("", "bash", "shell", "console", "text"):
            code = "".join(blocks(page, language))
            assert not re.search(r"^(\$ )?bbench ", code, re.M), f"{page.name}: mark the block as sh"


def command_names(command, name="bbench"):
    if not hasattr(command, "commands"):
        yield name
        return
    for word, subcommand in command.commands.items():
        yield from command_names(subcommand, f"{name} {word}")


def test_every_command_is_in_a_block_that_is_run():
    script = "\n".join(command_in(line) for page in PAGES for line in lines_to_run(page))
    names = command_names(typer.main.get_command(app))
    assert [name for name in names if not re.search(rf"\b{name}(\s|$)", script)] == []
