"""Writing a new plugin's package from the template."""

import re
from importlib.metadata import version
from importlib.resources import files
from importlib.util import find_spec
from pathlib import Path
from string import Template

from bbench.errors import UsageError
from bbench.plugin.parser import API_VERSION
from bbench.plugin.registry import plugin_names

_FILES = {
    "pyproject.toml.in": "pyproject.toml",
    "README.md.in": "README.md",
    "plugin.py.in": "src/$module/__init__.py",
    "test_plugin.py.in": "tests/test_plugin.py",
}


def write_package(name: str) -> Path:
    """Write it in the folder `name`, and return the file that holds the parser."""
    if not re.fullmatch(r"[a-z][a-z0-9]*([-_][a-z0-9]+)*", name) or len(name) > 40:
        raise UsageError(
            f"{name!r:.80} cannot name a package. Give up to 40 lower-case letters, digits, '-' and '_', "
            "such as my-parser. The folder is made here."
        )
    folder, module = Path(name), f"bbench_{name.replace('-', '_')}"
    if name in plugin_names() or find_spec(module):
        raise UsageError(f"An installed plugin or package already has the name {name!r}. Choose another.")
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise UsageError(f"{name} already exists here. Choose another name, or move it away.")
    values = {"name": name, "module": module, "api": API_VERSION, "version": version("bbench")}
    paths = {source: folder / Template(target).substitute(values) for source, target in _FILES.items()}
    try:
        for source, path in paths.items():
            text = (files("bbench.authoring") / "template" / source).read_text(encoding="utf-8")
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(Template(text).substitute(values), encoding="utf-8")
    except OSError as error:
        raise UsageError(f"Cannot write to {name}: {error.strerror}. Work in another folder.") from None
    return paths["plugin.py.in"]
