"""Finds the files that hold the chunks of an Icechunk repository on a local disk.

Icechunk reads such a file 8 KiB at a time, each piece on another thread, which takes longer than
decoding it. So Icechunk only tells which file a chunk is, and the engine reads that. By Icechunk's
specification it is `chunks/ID`, whose ID is random and whose bytes never change.
"""

from __future__ import annotations

import os
import pickle
import re
from typing import Any

#: A session tells its storage only in its pickle, as MessagePack. The groups are the three ways in
#: which that gives the length of a string.
_FOLDER = re.compile(
    rb"local_file_system_object_store_provider\xa4path(?:([\xa0-\xbf])|\xd9(.)|\xda(..))", re.DOTALL
)
_CHUNK_KEY = re.compile(r"(.*/)?c((?:/[0-9]{1,9})+)")


def local_folder(session: Any) -> str | None:
    """Return the folder of a read-only session's repository. None leaves all reads to Icechunk."""
    if not session.read_only or not hasattr(session, "get_chunk_payload_async"):
        return None
    state = pickle.dumps(session)
    if (found := _FOLDER.search(state)) is None:
        return None
    length = found[1][0] - 0xA0 if found[1] else int.from_bytes(found[2] or found[3])
    folder = os.path.abspath(os.fsdecode(state[found.end() : found.end() + length]))
    return folder if os.path.isfile(f"{folder}/snapshots/{session.snapshot_id}") else None


async def file_part(session: Any, folder: str, key: str) -> tuple[bytes, int, int] | None:
    """Return the path, offset and size. None for a chunk that is absent, inline or virtual."""
    from icechunk import ChunkRef, IcechunkError

    if (parts := _CHUNK_KEY.fullmatch(key)) is None:
        return None
    array, position = "/" + (parts[1] or "").rstrip("/"), parts[2].split("/")[1:]
    try:
        chunk = await session.get_chunk_payload_async(array, [int(x) for x in position])
    except (KeyError, IcechunkError):  # The store has its own answer to such a key.
        return None
    if not isinstance(chunk, ChunkRef) or not os.path.isfile(path := f"{folder}/chunks/{chunk.id}"):
        return None
    return os.fsencode(path), chunk.offset, chunk.length
