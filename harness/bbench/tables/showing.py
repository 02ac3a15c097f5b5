"""What the results of parsers and of probes share: one way from their tables to text."""

from abc import ABC, abstractmethod
from collections.abc import Iterable

from rich.console import Console

from bbench.errors import unknown
from bbench.tables import markup
from bbench.tables.model import Table
from bbench.tables.terminal import rich

_RENDERERS = {"markdown": markup.markdown, "latex": markup.latex, "html": markup.html}


def render(tables: Iterable[Table], format: str = "markdown") -> str:
    """Tables as `markdown`, `latex` or `html`; or as `terminal`, in colour if standard output takes it."""
    if format == "terminal":
        with (console := Console()).capture() as printed:
            for table in tables:
                console.print(rich(table, console), soft_wrap=True)
        return printed.get()
    if format not in _RENDERERS:
        raise unknown("format", format, [*_RENDERERS, "terminal"])
    return "\n".join(map(_RENDERERS[format], tables))


class Tabled(ABC):
    @abstractmethod
    def tables(self) -> list[Table]: ...

    def table(self, format: str = "markdown", full: bool = False) -> str:
        """What `bbench summary --format` prints. Unless a subclass has a short form, that is every table."""
        return render(self.tables(), format)

    def _repr_html_(self) -> str:
        return self.table("html")
