"""How long work reports to whoever started it."""

import sys
import warnings
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path

Watch = Callable[[float, int, int], None]  # hears the share of the work done, the runs ended and their total


class Listener:
    """This one suits a notebook. The command's own draws a progress bar."""

    def say(self, message: str) -> None:
        print(message, file=sys.stderr)

    def warn(self, message: str) -> None:
        warnings.warn(message, stacklevel=2)

    def damaged(self, path: Path) -> None:
        self.warn(f"{path} is damaged and is left out. The command that wrote it does it again.")

    def planned(self, missing: int, done: int, noun: str, folder: Path) -> None:
        """Before any work begins."""

    def progress(self, noun: str) -> AbstractContextManager[Watch]:
        return nullcontext(lambda share, ended, count: None)
