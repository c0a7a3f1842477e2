"""The compute rows in numexpr. NumPy does their sums, which numexpr runs on one thread."""

from collections.abc import Sequence

import numexpr

from .harness import Values, Work


def contenders(operands: Sequence[Values], threads: int) -> dict[str, Work]:
    numexpr.set_num_threads(threads)
    a, b, c = operands
    # A float literal would make numexpr compute in float64.
    constants = dict(zip("pqruv", map(a.dtype.type, (1.35, 4.45, 8.5, 6.1, 17.6))))
    names = {"a": a, "b": b, "c": c, **constants}

    def run(text: str, **more: Values) -> Values:
        result: Values = numexpr.evaluate(text, local_dict=names | more)
        return result

    def stencil() -> Values:
        rows = {"n": a[..., :-2, 1:-1], "s": a[..., 2:, 1:-1]}
        columns = {"w": a[..., 1:-1, :-2], "e": a[..., 1:-1, 2:]}
        return run("n + s + w + e - 4 * m", m=a[..., 1:-1, 1:-1], **rows, **columns)

    return {
        "mean3": lambda: run("(a + b + c) / 3"),
        "poly": lambda: run("(a - p) * (a - q) * (a - r)"),
        "trig": lambda: run("sin(a) * cos(b) + exp(-c / 10)"),
        "norm": lambda: run("sqrt(a*a + b*b)").sum(),
        "anomaly": lambda: run("a - m", m=a.mean(axis=0)),
        "stencil": stencil,
        "select": lambda: run("where(a > b, a - c, b + c)"),
        "humidity": lambda: run("u * exp(v * a / (b + 243))"),
        "bearing": lambda: run("arctan2(a, b)"),
        "tendency": lambda: run("after - before", after=a[1:], before=a[:-1]),
        "rmse": lambda: run("(a - b)**2").mean() ** 0.5,
        "zscore": lambda: run("(a - m) / s", m=a.mean(), s=a.std()),
        "add3": lambda: run("a + b - c"),
    }
