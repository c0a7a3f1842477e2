"""Descriptions of arrays and groups, as text and as HTML. They read metadata and no values."""

from __future__ import annotations

from collections.abc import Iterable
from html import escape
from itertools import islice
from typing import TYPE_CHECKING, Any, NamedTuple

from .. import _core
from .._base.errors import DataError
from .._base.text import format_bytes, printable

if TYPE_CHECKING:
    from .._stored.storage import Group
    from .array import Array

# Each member may cost a request to a server.
_MOST_MEMBERS = 30
_MOST_ATTRIBUTES = 100
_MOST_CHARACTERS = 300
_CELL = 'style="text-align:left;vertical-align:top;padding:0.15em 0.7em"'


class _Listing(NamedTuple):
    """A row of text for some of a group's members, and a remark about the others."""

    rows: list[tuple[str, ...]]
    remark: str = ""


def _brief(value: object) -> str:
    text = str(value)
    return printable(text if len(text) <= _MOST_CHARACTERS else text[:_MOST_CHARACTERS] + "...")


def _axes(array: Array) -> str:
    axes = zip(array.dims or [None] * array.ndim, array.shape)
    return f"({', '.join(f'{name}: {extent}' if name else str(extent) for name, extent in axes)})"


def _member_row(group: Group, name: str) -> tuple[str, ...]:
    try:
        member = group[name]
    except (DataError, LookupError, OSError, TypeError, ValueError) as error:
        return name, "unreadable", "", "", str(error)
    if isinstance(member, type(group)):
        return name, "group", "", "", ""
    return name, str(member.dtype), _axes(member), format_bytes(member.nbytes), ""


def _list_members(group: Group) -> _Listing:
    try:
        names = list(group)
    except (DataError, OSError):  # A web server lists nothing.
        return _Listing([], "its members cannot be listed")
    # Taking a member of joined files may compare their values.
    is_joined = bool(_core.group_origin(group._handle)[-1])
    rows = [(name,) if is_joined else _member_row(group, name) for name in names[:_MOST_MEMBERS]]
    left_out = len(names) - len(rows)
    return _Listing(rows, f"and {left_out} more" if left_out else "")


def array_text(self: Array) -> str:
    names = ("shape", "dtype", "dims", "chunk_shape", "block_shape", "codec")
    facts = ((name, getattr(self, name)) for name in names)
    shown = " ".join(f"{name}={value}" for name, value in facts if value is not None)
    return printable(f"<chunkwise.Array {shown}>")


def group_text(self: Group) -> str:
    listing = _list_members(self)
    rows = [[_brief(cell) for cell in row] for row in listing.rows]
    widths = [max(map(len, column)) for column in zip(*rows)]
    lines = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
    return "\n  ".join(filter(None, [f"<chunkwise.Group {self.path!r}>", *lines, listing.remark]))


def _table(rows: Iterable[tuple[object, ...]]) -> str:
    """All that comes from an array or a group is escaped here, or in `_page`."""
    lines = []
    for row in rows:
        head, *rest = (escape(_brief(cell)) for cell in row)
        cells = "".join(f"<td {_CELL}>{cell}</td>" for cell in rest)
        lines.append(f"<tr><th {_CELL}>{head}</th>{cells}</tr>")
    return f'<table style="margin:0.3em 0">{"".join(lines)}</table>'


def _page(kind: str, heading: str, listing: _Listing, attrs: dict[str, Any]) -> str:
    parts = [f"<div><b>chunkwise.{kind}</b> <code>{escape(_brief(heading))}</code></div>"]
    parts += [_table(listing.rows), f"<div>{listing.remark}</div>"]
    if attrs:
        count = f"{len(attrs)} attribute{'s' if len(attrs) > 1 else ''}"
        if len(attrs) > _MOST_ATTRIBUTES:
            count = f"The first {_MOST_ATTRIBUTES} of {count}"
        table = _table(islice(attrs.items(), _MOST_ATTRIBUTES))
        parts.append(f"<details><summary>{count}</summary>{table}</details>")
    # The classes keep notebooks from typesetting what stands between dollar signs.
    return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'


def array_html(self: Array) -> str:
    size, place = format_bytes(self.nbytes), "a view or a lazy expression"
    if origin := _core.array_origin(self):
        paths = origin[0]
        place = f"stored in {len(paths)} files" if len(paths) > 1 else "stored"
    elif self.codec is not None and (stored := self.nbytes_stored) is not None:
        # Only in memory: for a stored array this size takes a listing of all its chunks.
        size, place = f"{size}, compressed to {format_bytes(stored)}", "in memory"
    facts = [(name, getattr(self, name)) for name in ("chunk_shape", "block_shape", "codec")]
    facts = [("values", place), ("size", size), *facts, ("fill_value", self.fill_value)]
    listing = _Listing([(name, str(value)) for name, value in facts if value is not None])
    return _page("Array", f"{self.dtype} {_axes(self)}", listing, self.attrs.copy())


def group_html(self: Group) -> str:
    return _page("Group", self.path, _list_members(self), self.attrs.copy())
