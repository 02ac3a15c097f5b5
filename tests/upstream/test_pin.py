import ast
import importlib
import re
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest

from bbench.upstream import pin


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


@pytest.mark.parametrize("change", [{"commit": "main"}, {"name": "../Up"}])
def test_a_loose_pin_or_a_bad_name_is_refused(tiny, change):
    with pytest.raises(ValueError, match=r"40-digit|lower-case"):
        replace(tiny, **change)


def test_importing_is_cheap():
    code = "import sys, bbench.upstream.engine; print({'torch', 'git', 'docker'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


@pytest.mark.parametrize("name", ["diora", "prpn", "urnng"])
def test_built_in_patches_say_why_they_exist_and_images_copy_nothing(name):
    upstream = importlib.import_module(f"bbench_{name}").UPSTREAM
    assert "paper/stopping_rule" in upstream.patch_names()
    for patch in upstream.patch_names():
        assert patch.split("/")[0] in ("compat", "harness", "paper", "seed")
        assert ast.get_docstring(ast.parse((upstream.patches / f"{patch}.py").read_text()))
    lines = (upstream.container / "Dockerfile").read_text().splitlines()
    assert not [line for line in lines if line.startswith(("COPY", "ADD"))]


def test_the_code_that_applies_patches_changes_only_with_a_look_at_its_version():
    """Comments and docstrings are free to change."""
    trees = [
        ast.parse(Path(pin.__file__).with_name(name).read_bytes()) for name in ("patching.py", "session.py")
    ]
    for node in (node for tree in trees for node in ast.walk(tree)):
        if isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant):
            node.value = ast.Constant("")
    code = re.sub(r"[\s()'\"]", "", "".join(map(ast.unparse, trees)))  # Pythons differ in these
    assert pin.digest(code)[:12] == "faf99c2e4c23", (
        "patching.py or session.py has changed. If that can alter a result, replace SESSION_VERSION. "
        "Then put the new hash here."
    )
