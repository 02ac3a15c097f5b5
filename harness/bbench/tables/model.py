"""A table as plain data."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple, TypeVar

from bbench.util.wording import printable

Item = TypeVar("Item")


class Column(NamedTuple):
    heading: str
    kind: Literal["number", "text", "verdict", "prose"] = "number"
    only: Literal["terminal", "page", None] = None
    opens: bool = False  # in a table that is too wide, it begins a part


class Remark(NamedTuple):
    text: str
    caveat: bool = False  # it qualifies the result, so a paper's table keeps it as a footnote
    hint: str = ""  # what to do about it; a paper leaves that out

    def __str__(self) -> str:
        return f"{self.text} {self.hint}".strip()


class Row(NamedTuple):
    values: list[str]
    group: str = ""  # its corpus
    remarks: Sequence[Remark] = ()


@dataclass(frozen=True)
class Table:
    title: str
    columns: list[Column]
    rows: list[Row]
    notes: list[str] = field(default_factory=list)
    groups: Mapping[str, Sequence[Remark]] = field(default_factory=dict)  # what is said of each
    keys: int = 1  # how many first columns tell the rows apart
    grouped_by: str = "Corpus"
    #: Whether it has to fit one screen or one column. It is never cut, and a long key stands above its row.
    compact: bool = False
    lead: Sequence[str] = ()  # sentences that come before the rows
    closing: Sequence[Remark] = ()  # on all the rows
    next_command: str = ""  # only a terminal gives it

    def keeping(self, places: Sequence[int]) -> "Table":
        rows = [row._replace(values=[row.values[at] for at in places]) for row in self.rows]
        return replace(self, columns=[self.columns[at] for at in places], rows=rows)

    def without_empty_columns(self) -> "Table":
        filled = (at for at in range(self.keys, len(self.columns)) if any(it.values[at] for it in self.rows))
        return self.keeping([*range(self.keys), *filled])

    def on(self, medium: Literal["terminal", "page"]) -> "Table":
        return self.keeping([at for at, column in enumerate(self.columns) if column.only in (None, medium)])

    def cut(self, widths: Sequence[int], most: float) -> Iterator["Table"]:
        """Into parts that are at most so wide, each with the keys."""

        def too_wide(places: Iterable[int]) -> bool:
            return sum(widths[place] + 2 for place in places) - 2 > most

        places = keys = list(range(self.keys))
        for at in range(self.keys, len(self.columns)):
            if places != keys and too_wide(range(len(widths)) if self.columns[at].opens else (*places, at)):
                yield self.keeping(places)
                places = keys
            places = [*places, at]
        yield self.keeping(places)


def plain(remarks: Iterable[Remark]) -> list[Remark]:
    return [Remark(printable(it.text), it.caveat, printable(it.hint)) for it in dict.fromkeys(remarks)]


def tabulate(
    title: str,
    items: Iterable[Item],
    columns: Mapping[Column, Callable[[Item], object]],
    notes: Iterable[str] = (),
    *,
    group: Callable[[Item], str] = lambda item: "",
    remarks: Callable[[Item], Iterable[Remark]] = lambda item: (),
    on_group: Callable[[Item], Iterable[Remark]] = lambda item: (),
    keys: int = 1,
) -> Table:
    """A row for each item. An empty column is left out, and control characters are spelled out."""
    rows, groups = [], dict[str, list[Remark]]()
    for item in items:
        values = [printable(str(value(item))) for value in columns.values()]
        rows.append(Row(values, name := printable(group(item)), plain(remarks(item))))
        groups[name] = plain([*groups.get(name, ()), *on_group(item)])
    said = [printable(note) for note in dict.fromkeys(notes) if note]
    return Table(printable(title), list(columns), rows, said, groups, keys).without_empty_columns()
