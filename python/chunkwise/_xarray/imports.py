"""Answers for a package that has not been imported, and so has made no array.

xarray may be in the middle of its own import when it asks, so this module imports nothing of it.
"""

from typing import Any


def no_types(_original: Any, mod: str) -> tuple[()]:
    return ()


def is_not_dasks(_original: Any, x: Any) -> bool:
    return False
