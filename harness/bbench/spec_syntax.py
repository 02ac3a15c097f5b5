"""The text of a corpus spec: `KIND:KEY=VALUE,...`, where a kind that reads a file starts with its path."""

import re
from collections.abc import Mapping
from pathlib import Path

from bbench.errors import UsageError

FILE_KINDS = ("text", "mirror", "treebank")
_KEY = r"(?=\s*[\w-]+\s*=)"  # only a comma before KEY= ends a path; doubled, it is part of the path


def parted(spec: str) -> tuple[str, dict[str, str]]:
    kind, _, rest = (part.strip() for part in spec.partition(":"))
    items = rest.split(",")
    if kind in FILE_KINDS:
        items = [re.sub(f",,{_KEY}", ",", item) for item in re.split(f"(?<!,),{_KEY}", rest)]
        items[0] = f"file={items[0].removeprefix('file=')}"
        if items[0] == "file=":
            raise UsageError(f"The corpus {spec!r} names no file. Write it like {kind}:FILE,max_length=10.")
    settings: dict[str, str] = {}
    for item in filter(str.strip, items):
        key, equals, value = (part.strip() for part in item.partition("="))
        if not equals:
            raise UsageError(
                f"In the corpus {spec!r}, {key!r} is not KEY=VALUE. Write it like ngram:L=20,w=0.6."
            )
        if key in settings:
            raise UsageError(f"The corpus {spec!r} gives {key!r} twice. Keep one.")
        settings[key] = value
    return kind, settings


def joined(kind: str, settings: Mapping[str, object]) -> str:
    values = {key: re.sub(f",{_KEY}", ",,", str(value)) for key, value in settings.items()}
    path = [re.sub("^file=", "file=file=", values.pop("file"))] if "file" in values else []
    if kind in FILE_KINDS and not path:
        raise UsageError(f'a {kind} corpus needs its file, such as file = "train.txt"')
    return f"{kind}:" + ",".join(path + [f"{key}={value}" for key, value in values.items()])


def _kind(spec: str) -> str:
    return spec.partition(":")[0].strip()


def anchored(spec: str, folder: Path) -> str:
    """The spec with its relative paths taken from `folder`."""
    if _kind(spec) not in FILE_KINDS:
        return spec
    kind, settings = parted(spec)
    paths = {key: folder / Path(settings[key]).expanduser() for key in ("file", "test") if settings.get(key)}
    return joined(kind, {**settings, **paths})


def twin_spec(spec: str) -> str | None:
    """The reversed twin of a treebank that does not name one direction."""
    return f"{spec},reverse=true" if _kind(spec) == "treebank" and "reverse" not in parted(spec)[1] else None
