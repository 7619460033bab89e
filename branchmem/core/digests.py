"""Short, stable names for values that are long or private."""

import hashlib


def digest(*values: object) -> str:
    return hashlib.sha256(ascii(values).encode()).hexdigest()[:32]
