"""Makes `t.values[key] = x` change `t`.

Elsewhere `.values` must give a plain NumPy array, which is a copy of a lazy one: a write into it is
lost. A read-only copy would break the callers that change it for their own use, and keeping it in
the variable would hold its memory and end the variable's laziness. So the getter looks at the
statement that calls it, and gives the Array itself to one that writes into the result.
"""

from __future__ import annotations

import dis
import functools
import sys
from types import CodeType, ModuleType
from typing import Any

from .. import _core

_ASSIGNMENTS = {"STORE_SUBSCR", "STORE_SLICE"}
_LOOKUPS = {"LOAD_ATTR", "LOAD_METHOD"}
_METHODS_IN_PLACE = {"fill", "partition", "put", "sort"}


def _start(instruction: dis.Instruction) -> tuple[int | None, int] | None:
    """Return the line and the column at which the instruction's expression starts."""
    span = instruction.positions
    return None if span is None or span.col_offset is None else (span.lineno, span.col_offset)


@functools.lru_cache(maxsize=256)
def _offsets_of_written_values(code: CodeType) -> frozenset[int]:
    """Return where the code asks for a `.values` with which the target of a write starts."""
    steps = [step for step in dis.get_instructions(code) if step.opname != "EXTENDED_ARG"]
    targets = {
        _start(step)
        for step in steps
        if step.opname in _ASSIGNMENTS
        or (step.opname in _LOOKUPS and step.argval in _METHODS_IN_PLACE)
    } - {None}
    return frozenset(
        offset
        for owner, step, following in zip(steps, steps[1:], steps[2:])
        # An attribute on a later line than its owner is said to start on that line.
        if step.opname in _LOOKUPS
        and step.argval == "values"
        and {_start(step), _start(owner)} & targets
        for offset in range(step.offset, following.offset)
    )


def writable_values(xarray: ModuleType) -> property:
    """Return the replacement for `Variable.values`."""
    original, relay = xarray.Variable.values, xarray.DataArray.values.fget.__code__

    def values(variable: Any) -> Any:
        if isinstance(variable._data, _core.Handle):
            caller = sys._getframe(1)
            if caller.f_code is relay:
                caller = caller.f_back or caller
            if caller.f_lasti in _offsets_of_written_values(caller.f_code):
                return variable._data
        return original.fget(variable)

    return property(values, original.fset, doc=original.__doc__)
