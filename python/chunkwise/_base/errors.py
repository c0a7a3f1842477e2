"""The exceptions that have no counterpart in Python or NumPy."""


class DataError(Exception):
    """Stored data is damaged, unsupported or past a limit. The message names the path and cause."""


class StaleError(RuntimeError):
    """A stored array has changed since an expression over it was built, or while that ran."""


class BudgetError(ValueError):
    """An operation needs a whole matrix in memory, and the budget is too small for that."""


class ExpressionError(ValueError, SyntaxError):
    """An expression string cannot be understood. `column` counts characters from 1."""

    def __init__(self, message: str, column: int) -> None:
        self.args = (message, column)
        self.column = self.offset = column

    # Derived, because Dask unpickles an exception from its arguments without calling __init__.
    @property
    def msg(self) -> str:  # type: ignore[override]
        # On a line of its own, so that the caret still lines up after a traceback's prefix.
        return f"at column {self.args[1]}:\n{self.args[0]}"

    def __str__(self) -> str:
        return self.msg
