"""A table as rich text that reads well at 80 columns."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby

from rich.cells import cell_len
from rich.console import Console
from rich.text import Text

from bbench.tables.model import Column, Remark, Table

_COLOURS = {"left": "cyan", "right": "magenta", "mixed": "red", "asymmetric": "yellow", "balanced": "green"}


def _wrapped(text: str, style: str, console: Console, indent: int = 0) -> Iterator[Text]:
    for line in Text(text, style).wrap(console, console.width - indent, overflow="fold"):
        yield Text(" " * indent) + line


def _remarks(remarks: Sequence[Remark], console: Console, indent: int = 0) -> Iterator[Text]:
    for remark in remarks:
        yield from _wrapped(str(remark), "yellow" if remark.caveat else "", console, indent)


def _verdict_in(value: str) -> str:
    return next((word for word in value.split() if word in _COLOURS), "")


def _line(values: Sequence[str], columns: Sequence[Column], widths: Sequence[int], style: str = "") -> Text:
    parts = []
    for value, column, width in zip(values, columns, widths, strict=True):
        colour = f"bold {_COLOURS.get(_verdict_in(value), '')}" if column.kind == "verdict" else ""
        padding = " " * (width - cell_len(value))
        parts.append(Text(padding + value if column.kind == "number" else value + padding, style or colour))
    return Text("  ").join(parts)


def _widths(table: Table) -> list[int]:
    columns = zip((it.heading for it in table.columns), *(row.values for row in table.rows), strict=True)
    return [max(map(cell_len, column)) for column in columns]


def _grid(table: Table, console: Console) -> Iterator[Text]:
    """Labels that would leave little room stand above their rows."""
    widths, labels = _widths(table), [row.values[0] for row in table.rows]
    if above := table.keys == 1 and sum(widths[:4]) + 6 > console.width and widths[0] > console.width // 3:
        table = replace(table, rows=[row._replace(values=["", *row.values[1:]]) for row in table.rows])
    for part in table.cut(_widths(table), console.width):
        widths = _widths(part)
        yield _line([column.heading for column in part.columns], part.columns, widths, "bold")
        yield Text("─" * min(sum(widths) + 2 * len(widths) - 2, console.width))
        for label, row in zip(labels, part.rows, strict=True):
            if any(row.values[1:]):
                yield from _wrapped(label, "", console) if above else ()
                yield _line(row.values, part.columns, widths)
        yield Text()


def _compact_grid(table: Table, console: Console) -> Iterator[Text]:
    widths = _widths(table)
    room = console.width - sum(widths[1:]) - 2 * len(widths[1:])
    keys = [table.columns[0].heading, *(row.values[0] for row in table.rows)]
    widths[0] = max((width for width in map(cell_len, keys) if width <= room), default=cell_len(keys[0]))
    yield _line([column.heading for column in table.columns], table.columns, widths, "bold")
    yield Text("─" * min(sum(widths) + 2 * len(widths) - 2, console.width))
    for name, rows in groupby(table.rows, lambda row: row.group):
        yield from _wrapped(name, "bold", console) if name and len(table.groups) > 1 else ()
        for key, *values in (row.values for row in rows):
            fits = cell_len(key) <= widths[0]
            yield from () if fits else _wrapped(key, "", console)
            yield _line([key if fits else "", *values], table.columns, widths)


def _compact_lines(table: Table, console: Console) -> Iterator[Text]:
    for paragraph in table.lead:
        yield from _wrapped(paragraph, "bold", console)
        yield Text()
    yield from _compact_grid(table, console) if table.rows else ()
    yield Text()
    closing = Text(" ").join(Text(str(remark), "yellow" if remark.caveat else "") for remark in table.closing)
    if len(table.lead) > 1:  # each remark then names its parsers
        yield from _remarks(table.closing, console)
    elif closing:
        yield from closing.wrap(console, console.width, overflow="fold")
    for note in table.notes:
        yield from _wrapped(note, "dim", console)
    words, mark, command = table.next_command.rpartition(": `")
    if mark and command.endswith("`"):  # on a line of its own, unbroken, to be copied
        yield from _wrapped(f"{words}:", "", console)
        yield Text(f"  {command[:-1]}")
    elif table.next_command:
        yield from _wrapped(table.next_command, "", console)


def _lines(table: Table, console: Console) -> Iterator[Text]:
    yield from _wrapped(table.title, "bold underline", console)
    prose = [at for at, column in enumerate(table.columns) if column.kind == "prose"]
    narrow = table.keeping([at for at in range(len(table.columns)) if at not in prose])
    for name, group in groupby(zip(table.rows, narrow.rows, strict=True), lambda pair: pair[0].group):
        rows, shown = zip(*group, strict=True)
        yield from [Text(), *_wrapped(name, "bold", console)] if name else ()
        yield from _remarks(table.groups.get(name, ()), console)
        yield Text()
        yield from _grid(replace(narrow, rows=list(shown)).without_empty_columns(), console)
        for row in rows:
            if said := [*(Remark(row.values[at]) for at in prose if row.values[at]), *row.remarks]:
                yield from _wrapped(" ".join(row.values[: table.keys]), "bold", console) if rows[1:] else ()
                yield from _remarks(said, console, 2 if rows[1:] else 0)
        yield Text()
    for note in table.notes:
        yield from _wrapped(note, "dim", console)
    yield Text()


def rich(table: Table, console: Console) -> Text:
    """Print it with `soft_wrap`, so that no number is cut short."""
    lines: list[Text] = []
    for line in (_compact_lines if table.compact else _lines)(table.on("terminal"), console):
        line.rstrip()
        lines += [line] if line or lines[-1] else []
    return Text("\n").join(lines)
