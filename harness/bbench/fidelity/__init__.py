"""Compare a native parser with its authors' code. Importing this package loads torch.

`Parser.fidelity` names a module whose `COUNTERPART` is a `Counterpart`.
"""

from bbench.fidelity.cases import Case, random_corpus
from bbench.fidelity.counterpart import Counterpart, Mask, Replay

__all__ = ["Case", "Counterpart", "Mask", "Replay", "random_corpus"]
