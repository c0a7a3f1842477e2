"""The element-wise functions and reductions in the engine's tables. The stub file lists them."""

from ._factories import make_functions

_FUNCTIONS = make_functions()
__all__ = sorted(_FUNCTIONS)
globals().update(_FUNCTIONS)
