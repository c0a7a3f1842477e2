"""The exceptions that have no counterpart in Python or NumPy."""


class DataError(Exception):
    """Stored data is damaged, unsupported or past a limit. The message names the path and cause."""

    __module__ = "chunkwise"


class StaleError(RuntimeError):
    """An expression was run after this process wrote to one of its stored operands."""

    __module__ = "chunkwise"


class ExpressionError(ValueError, SyntaxError):
    """An expression string cannot be understood. `column` counts characters from 1."""

    __module__ = "chunkwise"

    def __init__(self, message: str, column: int) -> None:
        self.args = (message, column)
        # On a line of its own, so that the caret still lines up after a traceback's prefix.
        self.msg = f"at column {column}:\n{message}"
        self.column = self.offset = column

    def __str__(self) -> str:
        return self.msg
