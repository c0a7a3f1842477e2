"""Text for people to read."""

# As in the command: U+0080 to U+009F are controls too.
_CONTROLS = dict.fromkeys([*range(0x20), *range(0x7F, 0xA0)], "?") | {ord("\t"): " "}
_UNITS = ("B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB")


def printable(text: str) -> str:
    """Put a "?" for each control character, so that stored names cannot drive a terminal."""
    return text.translate(_CONTROLS).encode(errors="backslashreplace").decode()


def printable_lines(text: str) -> str:
    return "\n".join(map(printable, text.split("\n")))


def format_bytes(count: float) -> str:
    """Return text such as "1.5 MiB"."""
    unit = 0
    while count >= 1024 and unit + 1 < len(_UNITS):
        count, unit = count / 1024, unit + 1
    return f"{count:.{1 if unit else 0}f} {_UNITS[unit]}"


def format_duration(seconds: int) -> str:
    """Return text such as "0:07" or "1:02:03"."""
    hours, minutes = divmod(seconds // 60, 60)
    return f"{hours}:{minutes:02}:{seconds % 60:02}" if hours else f"{minutes}:{seconds % 60:02}"
