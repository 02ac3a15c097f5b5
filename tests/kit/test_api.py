"""The reference covers the API, the tutorial shows the examples, and the built-ins use nothing more."""

import ast
import re
from dataclasses import fields
from inspect import signature

import pytest

import bbench
from bbench import hookspecs
from bbench.hooks import NAMES
from bbench.program.manifest import PLACEHOLDERS, Manifest


@pytest.fixture
def sections(root):
    text = (root / "docs/hooks.md").read_text(encoding="utf-8")
    return dict(re.findall(r"^#+ (.+)\n((?:(?!#+ ).*\n)*)", text, re.MULTILINE))


def test_every_hook_is_documented_with_its_arguments(sections):
    documented = {title for title in sections if title.startswith("`bbench_")}
    specified = {f"`{name}({', '.join(signature(getattr(hookspecs, name)).parameters)})`" for name in NAMES}
    assert documented == specified and specified
    assert all(sections[title].strip() for title in documented)


@pytest.mark.parametrize("kind", [bbench.Parser, bbench.Run, bbench.Checkpoint, bbench.Cost])
def test_every_field_is_documented(kind, sections):
    assert [one.name for one in fields(kind) if f"`{one.name}" not in sections[f"`{kind.__name__}`"]] == []


def test_every_key_and_placeholder_of_a_program_is_documented(sections):
    names = [*Manifest.model_fields, *(f"{{{name}}}" for name in PLACEHOLDERS)]
    assert [name for name in names if f"`{name}`" not in sections["Programs"]] == []


@pytest.mark.parametrize("example", ["my_parser.py", "program/bigrams.toml"])
def test_the_tutorial_shows_the_example_as_it_is(example, root):
    assert (root / "examples" / example).read_text() in (root / "docs/plugins.md").read_text(encoding="utf-8")


def test_plugins_import_only_the_public_api_and_themselves(root):
    def public(module, name):
        if module == "bbench":
            return name is None or name in bbench.__all__
        return re.match(r"bbench\.(native|upstream|fidelity)\b", module) and "._" not in f"{module}.{name}"

    private = []
    for file in (root / "plugins").rglob("*.py"):
        own = file.relative_to(root / "plugins").parts[0]
        for node in ast.walk(ast.parse(file.read_bytes())):
            if isinstance(node, ast.Import):
                imports = [(alias.name, None) for alias in node.names]
            elif isinstance(node, ast.ImportFrom):
                imports = [(node.module or own, alias.name) for alias in node.names]
            else:
                continue
            for module, name in imports:
                foreign = module.startswith("bbench") and module.partition(".")[0] != own
                if foreign and not public(module, name):
                    private.append(f"{file.name}: {module} {name}")
    assert private == []
