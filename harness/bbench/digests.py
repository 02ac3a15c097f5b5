"""Content hashes, for identities and checksums."""

import hashlib
import json


def digest(value: object) -> str:
    """Hash JSON data, whatever the order of its keys. Stored results depend on this staying as it is."""
    return hashlib.sha256(json.dumps(value, sort_keys=True, separators=(",", ":")).encode()).hexdigest()[:20]
