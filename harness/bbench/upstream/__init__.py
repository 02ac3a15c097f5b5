"""Run a research repository's own code, pinned to a commit and patched in memory.

The worker imports this package inside images that hold no part of bbench's dependencies. So this file,
`pin`, `patching`, `session` and `worker` use the standard library alone, and nothing else of bbench.
"""

from bbench.upstream.pin import Upstream

__all__ = ["Upstream"]
