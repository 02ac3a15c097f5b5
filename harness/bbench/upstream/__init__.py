"""Run a research repository's own code, pinned to a commit and patched in memory.

The worker imports this package inside images that hold no part of bbench's dependencies. So `worker` and
all that it imports use nothing else of bbench but `mirroring` and `util.cuda`, and load torch or numpy only
when they are needed. They also run under a repository's own Python, from 3.8 on.
"""

from bbench.upstream.pin import Upstream

__all__ = ["Upstream"]
