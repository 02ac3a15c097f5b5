"""Is a parser its own mirror image? docs/symmetry.md has the argument, and `check` follows it.

This runs in the process that trains, which may be a repository's own Python from 3.8 on, or a container.
So it imports nothing else of bbench, and needs torch only for a parser that uses torch.
"""
