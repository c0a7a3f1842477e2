"""Draws the Mandelbrot set with a scalar Python function that runs at compiled speed."""

import numpy as np

import chunkwise as cw


@cw.udf
def escape(x: float, y: float, limit: int) -> int:
    """Return how many steps the orbit of x + iy stays within 2 of the origin."""
    real = imag = 0.0
    for step in range(limit):
        if real * real + imag * imag > 4:
            return step
        real, imag = real * real - imag * imag + x, 2 * real * imag + y
    return limit


xs = cw.linspace(-2, 0.5, 1440)
ys = cw.linspace(-1.25, 1.25, 1200)[:, None]
steps = escape(xs, ys, 200).compute()

for row in np.asarray(steps[20::40, ::20]):
    print("".join(" .:-=+*#"[min(int(n).bit_length() - 1, 7)] for n in row))
print(f"area: {float((steps == 200).mean()) * 2.5 * 2.5:.2f}")
