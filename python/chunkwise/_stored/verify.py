"""Finding damage in what is stored."""

from dataclasses import dataclass
from typing import NamedTuple

from .. import _core
from .._base.arguments import as_text
from .._base.locations import Location, StorageOptions, as_location
from .storage import Missing

__all__ = ["Damage", "Verification", "verify"]


class Damage(NamedTuple):
    """What cannot be read: a Zarr chunk, or else an array or a group. The message has the cause."""

    path: str
    message: str


@dataclass(frozen=True)
class Verification:
    """What `verify` has found. It is true if there is no damage."""

    arrays: int
    chunks: int
    absent_chunks: int
    damage: tuple[Damage, ...]

    def __bool__(self) -> bool:
        return not self.damage


def verify(
    path: Location, *, missing: Missing = "auto", storage_options: StorageOptions = None
) -> Verification:
    """Decode every block of the array or group at `path`, and list what is damaged.

    An array that lacks a chunk which its save wrote counts as damaged. With `missing="error"` any
    absent chunk is damage, and with "fill" none is.
    """
    location = as_location(path, storage_options)
    arrays, chunks, absent, found = _core.verify(location, as_text(missing, "missing"))
    damage = tuple(Damage(place, words) for place, words in found)
    return Verification(arrays, chunks, absent, damage)
