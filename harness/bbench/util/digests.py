"""Content hashes, for identities and checksums."""

import hashlib
import json


def canonical(value: object) -> bytes:
    """JSON data in one spelling. Stored results depend on this and on the hash staying as they are."""
    return json.dumps(value, sort_keys=True, separators=(",", ":")).encode()


def digest_bytes(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:20]


def digest(value: object) -> str:
    return digest_bytes(canonical(value))
