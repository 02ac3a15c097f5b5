"""A results folder: one checksummed JSON file for each run, written whole or not at all."""

import json
import os
import re
import uuid
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO, TypeVar

from pydantic import BaseModel

from bbench.errors import UsageError
from bbench.results.records import FORMAT, Record, one_each, too_new
from bbench.util.digests import canonical, digest, digest_bytes

SUFFIX = ".run.json"
Stored = TypeVar("Stored", bound=BaseModel)


@contextmanager
def writing_whole(path: Path) -> Iterator[BinaryIO]:
    """Readers, other writers and a crash all see either the old file or the new one."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        with draft.open("xb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def write_whole(path: Path, content: bytes) -> None:
    with writing_whole(path) as file:
        file.write(content)


def write_record(path: Path, record: BaseModel) -> None:
    body = canonical(record.model_dump(mode="json"))
    write_whole(path, body[:-1] + f',"checksum":"{digest_bytes(body)}"}}\n'.encode())


def _read(path: Path, model: type[Stored]) -> Stored | None:
    content = path.read_bytes()
    body, _, ending = content.rpartition(b',"checksum":"')
    with suppress(ValueError):  # the quick way, for a file that is byte for byte as it was written
        if ending == digest_bytes(body + b"}").encode() + b'"}\n':
            return model.model_validate_json(body + b"}")
    try:
        fields = json.loads(content)
        if fields["format"] <= FORMAT:
            return model.model_validate(fields) if fields.pop("checksum") == digest(fields) else None
    except (ValueError, KeyError, TypeError):
        return None
    raise too_new(path, fields["format"])


def read_records(
    paths: Iterable[Path], model: type[Stored], damaged: Callable[[Path], None]
) -> Iterator[Stored]:
    for path in sorted((path for path in paths if not path.name.startswith(".")), key=str):
        try:
            record = _read(path, model)
        except FileNotFoundError:
            continue  # such as a failure that another process has just made good
        if record is None:
            damaged(path)
        else:
            yield record


class Store:
    def __init__(self, root: Path, damaged: Callable[[Path], None] = lambda path: None) -> None:
        self.root, self._damaged = root, damaged

    def folder(self, plugin: str, cell: str) -> Path:
        return self.root / "runs" / f"{re.sub(r'[^A-Za-z0-9_-]', '_', plugin)}-{cell}"

    def check_writable(self) -> None:
        probe = self.root / f".{uuid.uuid4().hex}.tmp"
        try:
            write_whole(probe, b"?")
            probe.unlink()
        except OSError as error:
            raise UsageError(
                f"Cannot write to {self.root}: {error.strerror}. Choose another --out."
            ) from None

    def save(self, record: Record) -> None:
        # A failure has its own file name, so that merging two folders never overwrites a success with it.
        folder = self.folder(record.plugin, record.cell)
        succeeded, failed = (folder / f"{record.seed}{mark}{SUFFIX}" for mark in ("", ".failed"))
        write_record(succeeded if record.status == "ok" else failed, record)
        if record.status == "ok":
            failed.unlink(missing_ok=True)

    def _records(self, paths: Iterable[Path]) -> Iterator[Record]:
        return read_records(paths, Record, self._damaged)

    def cell_records(self, plugin: str, cell: str) -> dict[int, Record]:
        found = one_each(self._records(self.folder(plugin, cell).glob(f"*{SUFFIX}")))
        return {record.seed: record for record in found if record.cell == cell}

    def all_records(self) -> list[Record]:
        """Every run in the folder, at any depth."""
        if not self.root.is_dir():
            raise UsageError(f"{self.root} is not a folder. Name the folder that `bbench run` wrote to.")
        records = one_each(self._records(self.root.rglob(f"*{SUFFIX}")))
        if not records:
            raise UsageError(f"{self.root} holds no runs. Name the folder that `bbench run` wrote to.")
        return records
