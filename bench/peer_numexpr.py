"""The compute rows in numexpr. NumPy does their sums, which numexpr runs on one thread."""

from collections.abc import Sequence

import numexpr

from .harness import Values, Work


def contenders(operands: Sequence[Values], threads: int) -> dict[str, Work]:
    numexpr.set_num_threads(threads)
    a, b, c = operands
    # A float literal would make numexpr compute in float64.
    p, q, r = map(a.dtype.type, (1.35, 4.45, 8.5))
    names = {"a": a, "b": b, "c": c, "p": p, "q": q, "r": r}

    def run(text: str, **more: Values) -> Values:
        result: Values = numexpr.evaluate(text, local_dict=names | more)
        return result

    shifted = {"n": a[:, :-2, 1:-1], "s": a[:, 2:, 1:-1], "w": a[:, 1:-1, :-2], "e": a[:, 1:-1, 2:]}
    return {
        "mean3": lambda: run("(a + b + c) / 3"),
        "poly": lambda: run("(a - p) * (a - q) * (a - r)"),
        "trig": lambda: run("sin(a) * cos(b) + exp(-c / 10)"),
        "norm": lambda: run("sqrt(a*a + b*b)").sum(),
        "anomaly": lambda: run("a - m", m=a.mean(axis=0)),
        "stencil": lambda: run("n + s + w + e - 4 * m", m=a[:, 1:-1, 1:-1], **shifted),
    }
