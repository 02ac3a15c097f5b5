import sys

import pytest

from bbench.upstream.patching import MissingTarget, Patcher
from bbench.upstream.session import spans

SCRIPT = """
def double(x):
    return 2.0 * x

result = double(4)
"""


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "a_script.py").write_text(SCRIPT)
    (tmp_path / "old.py").write_text(SCRIPT.replace("2.0", "factor") + "print 'Python 2'\n")
    return tmp_path


def test_changes_take_effect_and_are_undone(folder):
    path = list(sys.path)
    with Patcher(folder) as patcher:
        patcher.provide("a_stand_in", answer=42)
        module = patcher.module("a_script")
        patcher.replace_constant(module, "double", 2.0, 3.0)
        patcher.wrap(module, "double")(lambda original, x: original(x) + __import__("a_stand_in").answer)
        assert module.double(1) == 45
    assert module.double(1) == 2
    assert sys.path == path and not {"a_script", "a_stand_in"} & set(sys.modules)


def test_a_script_can_be_patched_before_it_runs(folder):
    with Patcher(folder) as patcher:
        patcher.wrap(patcher.script("a_script.py"), "double")(lambda original, x: -original(x))
        patcher.script("a_script.py").__run__()
        assert patcher.script("a_script.py").result == -8


def test_one_function_of_a_python_2_file(folder):
    with Patcher(folder) as patcher:
        assert patcher.function("old.py", "double", factor=5)(2) == 10


@pytest.mark.parametrize(
    "change",
    [
        lambda p: p.module("absent.module"),
        lambda p: p.module("json"),
        lambda p: p.add_path("absent"),
        lambda p: p.script("absent.py"),
        lambda p: p.function("old.py", "triple"),
        lambda p: p.replace(p.module("a_script"), "triple", None),
        lambda p: p.wrap(p.module("a_script"), "triple")(print),
        lambda p: p.replace_constant(p.module("a_script"), "double", 3.0, 4.0),
    ],
)
def test_every_tool_needs_its_target(folder, change):
    with Patcher(folder) as patcher, pytest.raises(MissingTarget):
        change(patcher)


def test_spans():
    assert spans([["a", "b"], ("c", [["d", "e"]])]) == [[0, 2], [0, 5], [2, 5], [3, 5]]
    assert spans("word") == []
