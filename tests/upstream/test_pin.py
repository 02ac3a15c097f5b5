import ast
import re
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest

from bbench.plugin.registry import load_plugin
from bbench.upstream import pin

WRAPPERS = {
    "diora": (1, "0702fc565fbe"),
    "prpn": (1, "a9cfaf7d5fae"),
    "urnng": (1, "111668636012"),
    "pcfg": (1, "39e713544ba8"),
    "onlstm": (1, "21a0e971cc7d"),
    "tnpcfg": (1, "7336cdd323b1"),
    "structformer": (1, "e2049a04a4d7"),
    "tree-transformer": (1, "277ed86a77e5"),
}


def test_patches_are_named_in_order_without_the_driver(tiny):
    (tiny.patches / "__init__.py").touch()
    assert tiny.patch_names() == ["harness/trouble", "paper/stopping_rule"]


def test_fingerprint_ignores_paths_and_caches(tiny, tmp_path):
    moved = replace(tiny, url="elsewhere", patches=shutil.copytree(tiny.patches, tmp_path / "moved"))
    (moved.patches / "__pycache__").mkdir()
    (moved.patches / "__pycache__/driver.pyc").touch()
    assert moved.fingerprint() == tiny.fingerprint()


def test_fingerprint_follows_the_commit_and_every_file(tiny):
    seen = [tiny.fingerprint(), replace(tiny, commit="0" * 40).fingerprint()]
    for file in (
        tiny.patches / "driver.py",
        tiny.patches / "harness/trouble.py",
        tiny.container / "Dockerfile",
    ):
        file.write_text(file.read_text() + "\n")
        seen.append(tiny.fingerprint())
    assert len(set(seen)) == 5


@pytest.mark.parametrize(
    "change", [{"commit": "main"}, {"name": "../Up"}, {"paths": "src"}, {"paths": ["../up"]}]
)
def test_a_loose_pin_or_a_bad_name_is_refused(tiny, change):
    with pytest.raises(ValueError, match=r"40-digit|lower-case|inside the repository"):
        replace(tiny, **change)


def test_importing_is_cheap():
    code = "import sys, bbench.upstream.engine; print({'torch', 'git', 'docker'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


def test_a_version_stands_for_the_files_and_nothing_else(tiny):
    versioned = replace(tiny, version=1)
    before = versioned.fingerprint()
    (tiny.patches / "driver.py").write_text("")
    assert replace(versioned, container=None, paths=["*.py"]).fingerprint() == before
    others = replace(versioned, version=2), replace(versioned, commit="0" * 40), tiny
    assert before not in {own.fingerprint() for own in others}


def test_only_the_wrappers_whose_losses_were_always_right_keep_their_identity(root):
    found = [built_in(name).fingerprint()[:12] for name in WRAPPERS]
    assert found[:5] == ["85fbd1597053", "d4548cb06637", "af5c17a025d7", "6a80bba7e1a2", "37522a4e6fb9"]
    assert found[5:] == ["65de66d1703e", "e1769f0a78c4", "84ff625d4c66"]
    second = pin.Upstream("toy", "", "0" * 40, root / "tests/release/7d348a6/examples/repository/patches")
    assert second.fingerprint()[:12] != "546c809b35b9"
    example = root / "tests/release/b7782bf/examples/repository"
    theirs = pin.Upstream("toy", "", "0" * 40, example / "patches", example / "container")
    assert theirs.fingerprint()[:12] != "d700ff9eabaa"
    assert replace(built_in("prpn"), patches=theirs.patches).fingerprint()[:12] not in found


def built_in(name):
    return load_plugin(name).parser.upstream


def code_hash(files):
    """Comments and docstrings are free to change."""
    trees = [ast.parse(file.read_bytes()) for file in files]
    for node in (node for tree in trees for node in ast.walk(tree)):
        if isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant):
            node.value = ast.Constant("")
    return pin.digest(re.sub(r"[\s()'\"]", "", "".join(map(ast.unparse, trees))))[
        :12
    ]  # Pythons differ in these


@pytest.mark.parametrize("name", WRAPPERS)
def test_built_in_patches_say_why_they_exist_and_change_only_with_a_look_at_their_version(name):
    upstream = built_in(name)
    files = [upstream.patches / f"{patch}.py" for patch in (*upstream.patch_names(), "driver")]
    assert all(ast.get_docstring(ast.parse(file.read_bytes())) for file in files)
    assert (upstream.version, code_hash(files)) == WRAPPERS[name], (
        f"patches/{name} has changed. If that can alter a result, raise the `version` of its Upstream. "
        "Then put both in WRAPPERS."
    )


@pytest.mark.parametrize(
    ("name", "most"), [("onlstm", 70), ("tnpcfg", 80), ("structformer", 80), ("tree-transformer", 80)]
)
def test_a_whole_wrapper_is_short(root, name, most):
    files = [
        *root.glob(f"plugins/bbench_{name.replace('-', '_')}/*.py"),
        *root.glob(f"patches/{name}/**/*.py"),
    ]
    assert 0 < sum(len(file.read_text().splitlines()) for file in files) <= most


def test_the_code_that_applies_patches_changes_only_with_a_look_at_its_version(root):
    names = "crashes", "decoding", "fitting", "following", "handlers", "old_torch", "patching", "scripts"
    names += "backward", "session", "snapshots", "updates"
    assert code_hash(Path(pin.__file__).with_name(f"{name}.py") for name in names) == "8a2af05ff2d8", (
        f"One of {names} has changed. If that can alter a result, raise SESSION_VERSION. "
        "Then put the new hash here."
    )
    image = (root / "containers/default/Dockerfile").read_text()
    assert re.findall(r"^[A-Z]+", image, re.MULTILINE) == ["ARG", "FROM", "RUN"]  # it copies nothing
    assert "BASE=pytorch/pytorch:2.7.1-" in image, "Another torch alters results: raise SESSION_VERSION."
