"""The three ways in, and a new package, as the tutorial takes them."""

import re
import runpy
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

from bbench import UsageError
from bbench.authoring.scaffold import write_package

SMALL = ("--corpus", "ngram:L=20,M=3,N=36", "--jobs", 1)


def statuses(report):
    return {check["status"] for check in report["checks"]}


def test_a_python_file(bbench, examples):
    assert len((examples / "my_parser.py").read_text().splitlines()) <= 15
    [cell] = bbench.json("run", "--plugin", "./examples/my_parser.py", *SMALL)["cells"]
    assert (cell["plugin"], cell["seeds"], cell["verdict"]) == ("my-parser", 30, "right")


@pytest.mark.slow
def test_a_program(bbench, examples):
    plugin = "examples/program/bigrams.toml"
    [cell] = bbench.json("run", "--plugin", plugin, "--set", "noise=0", "--seeds", 8, *SMALL)["cells"]
    assert (cell["verdict"], cell["one_outcome"]) == ("right", True)  # its ties go left
    row = bbench.rows()[0]
    assert row["trees"] != row["untrained_trees"]
    assert row["notes"] == ["The program reported no losses, so its epochs and steps were not counted."]
    assert str(examples) not in str(row)
    assert "no training step" not in bbench("summary", "results/local", "--format", "markdown").stdout
    assert "Before training" in " ".join(bbench("summary", "results/local", "--full").stdout.split())
    assert statuses(bbench.json("plugin", "check", plugin)) == {"ok"}


def install(bbench, folder):
    """As an editable install would. .ci/fresh-plugin does it with pip and the wheel."""
    project = tomllib.loads((folder / "pyproject.toml").read_text())["project"]
    checked = re.search(r"bbench plugin check (\S+)", (folder / project["readme"]).read_text())[1]
    assert checked == folder.name or (folder / checked).is_file()
    [(name, module)] = project["entry-points"]["bbench"].items()
    bbench.install(name, "")
    [entry_points] = bbench.site.glob("*/entry_points.txt")
    entry_points.write_text(f"[bbench]\n{name} = {module}\n")
    (bbench.site / module).symlink_to(folder / "src" / module)
    return name, module


@pytest.fixture
def commit(bbench, examples, tmp_path):
    """That of the toy repository, which has an argparse script and a torch loop."""
    bbench.env |= {"XDG_CACHE_HOME": str(tmp_path / "cache"), "HOME": str(tmp_path)}
    bbench.env.pop("BBENCH_SOURCES", None)
    return subprocess.check_output([examples / "repository/make-repository"], text=True).strip()


@pytest.fixture
def outline(bbench, commit, tmp_path):
    """The patches that `plugin new` writes for it."""
    bbench("plugin", "new", "toy", "--repository", "examples/repository/toy.git", "--commit", commit)
    return tmp_path / "toy/src" / install(bbench, tmp_path / "toy")[1] / "patches"


@pytest.mark.slow
def test_the_tutorial_wraps_a_repository(bbench, examples, commit, outline, root):
    tutorial = (root / "docs/plugins.md").read_text(encoding="utf-8")
    assert commit in tutorial and commit in (examples / "repository/plugin.py").read_text()
    for file in outline.iterdir():
        file.write_text(filled := (examples / "repository/patches" / file.name).read_text())
        assert filled in tutorial
    bbench("run", "--plugin", "toy", "--seeds", 1, "--epochs", 3, *SMALL)
    [row] = bbench.rows()
    assert (row["provenance"]["patches"], row["steps"]) == (["inputs"], 9)
    assert row["losses"][-1] < row["losses"][0] and row["engine"] == "upstream"


@pytest.mark.slow
def test_the_check_names_each_blank_of_an_outline_in_turn(bbench, outline):
    blanks = [
        ("has no train", "driver.py", 'EPOCH = "train"', 'EPOCH = "run_epoch"'),
        (
            "arguments are required: --words",
            "inputs.py",
            "(seed=job",
            '(words=job["vocabulary_size"], seed=job',
        ),
        ("no model of the class Model, but Bigrams", "driver.py", '"Model"', '"Bigrams"'),
        ("fill in tree()", "driver.py", "", ""),
    ]
    for message, file, old, new in blanks:
        report = bbench.json("plugin", "check", "toy", status=1)
        assert message in report["checks"][0]["explanation"]
        assert Path(report["log"]).read_text().count("=== seed") == 1
        (outline / file).write_text((outline / file).read_text().replace(old, new))


@pytest.mark.slow
def test_the_finished_wrapper_passes_the_check_which_keeps_its_output(bbench, commit, tmp_path):
    printed = bbench("plugin", "check", "examples/repository/plugin.py", "--log", "toy.log").stdout
    assert "passes, with 0 warnings" in printed and "output is in toy.log" in printed
    log = (tmp_path / "toy.log").read_text()
    assert log.count("=== seed") == log.count("epoch 1: last loss") > 5


@pytest.mark.slow
def test_a_direct_wrapper_is_three_lines_and_needs_no_installing(bbench, commit, tmp_path, root):
    pin = "--repository", "examples/repository/toy.git", "--commit", commit
    said = bbench("plugin", "new", "toy", *pin, "--direct").stdout
    assert "check toy/plugin.py" in said and "install" not in said + (tmp_path / "toy/README.md").read_text()
    driver, tutorial = (
        tmp_path / "toy/patches/driver.py",
        (root / "docs/plugins.md").read_text(encoding="utf-8"),
    )
    for blank in "build", "tree", "loss":
        report = bbench.json("plugin", "check", "toy/plugin.py", status=1)
        assert f"in {blank}()" in report["checks"][0]["explanation"]
        line = re.search(rf"def {blank}\(.*\n +(return .*)", tutorial)[1]
        driver.write_text(re.sub(rf"raise Fault.*in {blank}\(.*", line, driver.read_text()))
    bbench("run", "--plugin", "toy/plugin.py", "--seeds", 1, "--epochs", 3, "--set", "lr=0.1", *SMALL)
    [row] = bbench.rows()
    assert row["steps"] == 9 and row["losses"][-1] < row["losses"][0]


@pytest.mark.parametrize(("url", "hash"), [("a", None), (None, "0" * 40), ("a", "main"), ("a", "0" * 7)])
def test_new_refuses_half_a_pin(url, hash, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(UsageError, match="--commit"):
        write_package("mine", url, hash)
    assert not list(tmp_path.iterdir())


def test_new_keeps_an_address_as_text(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    url = 'a "b" \\n $name 猫😀'
    assert runpy.run_path(write_package("mine", url, "A" * 40)[0])["UPSTREAM"].url == url


@pytest.mark.slow
def test_a_new_package_works_with_no_edit(bbench, tmp_path, monkeypatch):
    bbench("plugin", "new", "my-own")
    name, module = install(bbench, folder := tmp_path / "my-own")
    run = ("run", "--plugin", name, "--seeds", 2, *SMALL)
    assert bbench.json(*run)["cells"][0]["seeds"] == 2
    tests = subprocess.run(
        [sys.executable, "-m", "pytest", "-qs"], cwd=folder, env=bbench.env, capture_output=True, text=True
    )
    assert "2 passed" in tests.stdout and "my-own passes, with 0 warnings" in tests.stdout, tests.stdout

    [before] = bbench.json(*run, "--resume", "--dry-run")["cells"]
    with (folder / "src" / module / "__init__.py").open("a") as file:
        file.write("# edited\n")
    [after] = bbench.json(*run, "--resume", "--dry-run")["cells"]
    assert (before["done"], after["done"]) == (2, 0)


@pytest.mark.parametrize(
    "name", ["", "My Parser", "../up", "a/b", "9", "x" * 41, "pcfg", "baselines", "taken"]
)
def test_new_refuses_a_name_and_writes_nothing(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "taken").mkdir()
    (tmp_path / "taken/notes").touch()
    with pytest.raises(UsageError):
        write_package(name)
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["notes", "taken"]
