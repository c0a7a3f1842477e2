"""Print docs/speed.svg, a chart of the first table of times in docs/performance.md."""

import re
from pathlib import Path

PAGE = Path(__file__).resolve().parents[1] / "docs" / "performance.md"
SERIES = (("chunkwise, compressed", "#1b6ca8"), ("NumPy or numexpr, plain", "#b0b0b0"))
WIDTH, LEFT, TOP, BAR, GAP = 640, 70, 52, 13, 10


def read_rows() -> list[tuple[str, float, float]]:
    table = PAGE.read_text().partition("](speed.svg)")[2].strip().partition("\n\n")[0]
    cells = re.findall(r"^\| (\w+) \|[^|]*\| ([\d.]+) \| ([\d.]+) \|", table, re.MULTILINE)
    return [(name, float(ours), float(peer)) for name, ours, peer in cells]


def bar(x: float, y: float, length: float, colour: str, label: str) -> str:
    return (
        f'<rect x="{x}" y="{y}" width="{length:.0f}" height="{BAR - 1}" fill="{colour}"/>'
        f'<text x="{x + length + 5:.0f}" y="{y + BAR - 3}">{label}</text>'
    )


def draw(rows: list[tuple[str, float, float]]) -> str:
    scale = (WIDTH - LEFT - 60) / max(max(times) for _, *times in rows)
    pitch = len(SERIES) * BAR + GAP
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" '
        f'height="{TOP + len(rows) * pitch}" font-family="sans-serif" font-size="12">',
        '<rect width="100%" height="100%" fill="white"/>',
        f'<text x="{LEFT}" y="16">Milliseconds on 256 MiB for each operand; less is better</text>',
    ]
    for number, (label, colour) in enumerate(SERIES):
        parts.append(bar(LEFT + 200 * number, 26, BAR, colour, label))
    for number, (name, *times) in enumerate(rows):
        y = TOP + number * pitch
        parts.append(f'<text x="{LEFT - 8}" y="{y + BAR + 4}" text-anchor="end">{name}</text>')
        for place, (time, (_, colour)) in enumerate(zip(times, SERIES)):
            parts.append(bar(LEFT, y + place * BAR, time * scale, colour, f"{time:g}"))
    return "\n".join([*parts, "</svg>"])


if __name__ == "__main__":
    print(draw(read_rows()))
