"""The three ways in, and a new package, as the tutorial takes them."""

import subprocess
import sys
import tomllib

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


def test_a_program(bbench, examples):
    plugin = "examples/program/bigrams.toml"
    [cell] = bbench.json("run", "--plugin", plugin, "--set", "noise=0", "--seeds", 8, *SMALL)["cells"]
    assert (cell["verdict"], cell["one_outcome"]) == ("right", True)  # its ties go left
    row = bbench.rows()[0]
    assert row["trees"] != row["untrained_trees"]
    assert row["notes"] == ["The program reported no losses, so its epochs and steps were not counted."]
    assert str(examples) not in str(row)
    assert statuses(bbench.json("plugin", "check", plugin)) == {"ok"}


def test_a_repository(bbench, examples, tmp_path):
    subprocess.run([examples / "repository/make-repository"], check=True, capture_output=True)
    bbench.env |= {"XDG_CACHE_HOME": str(tmp_path / "cache"), "HOME": str(tmp_path)}
    bbench.env.pop("BBENCH_SOURCES", None)
    plugin = "examples/repository/plugin.py"
    assert "--engine" in bbench("run", "--plugin", plugin, status=2).stderr
    bbench("run", "--plugin", plugin, "--engine", "upstream", "--seeds", 2, "--epochs", 3, *SMALL)
    first, second = bbench.rows()
    assert first["provenance"]["patches"] == ["rate", "seed"]
    assert first["epochs_run"] == 3 and first["losses"][-1] < first["losses"][0]
    assert first["trees"] != second["trees"]
    assert statuses(bbench.json("plugin", "check", plugin)) == {"ok"}


def test_a_new_package_works_with_no_edit(bbench, tmp_path, monkeypatch):
    """Installed as an editable install would be. .ci/fresh-plugin does it with pip and the wheel."""
    bbench("plugin", "new", "my-own")
    folder = tmp_path / "my-own"
    project = tomllib.loads((folder / "pyproject.toml").read_text())["project"]
    assert "bbench plugin check my-own" in (folder / project["readme"]).read_text()
    [(name, module)] = project["entry-points"]["bbench"].items()
    bbench.install(name, "")
    [entry_points] = bbench.site.glob("*/entry_points.txt")
    entry_points.write_text(f"[bbench]\n{name} = {module}\n")
    (bbench.site / module).symlink_to(folder / "src" / module)

    run = ("run", "--plugin", name, "--seeds", 2, *SMALL)
    assert bbench.json(*run)["cells"][0]["seeds"] == 2
    tests = subprocess.run(
        [sys.executable, "-m", "pytest", "-qs"], cwd=folder, env=bbench.env, capture_output=True, text=True
    )
    assert "2 passed" in tests.stdout and "my-own passes, with 0 warnings" in tests.stdout, tests.stdout

    [before] = bbench.json(*run, "--dry-run")["cells"]
    with (folder / "src" / module / "__init__.py").open("a") as file:
        file.write("# edited\n")
    [after] = bbench.json(*run, "--dry-run")["cells"]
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
