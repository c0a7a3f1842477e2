"""What a short script pays before it computes."""

import subprocess
import sys

from .harness import Settings, report

_SCRIPT = """
import time, numpy
start = time.perf_counter()
import chunkwise
print(time.perf_counter() - start)
"""


def import_time(settings: Settings) -> None:
    """what `import chunkwise` adds to `import numpy`"""
    print("\nImporting, in a new process")
    # The first run may have to compile the sources and read the libraries from disk.
    runs = [
        subprocess.check_output([sys.executable, "-c", _SCRIPT])
        for _ in range(settings.repeats + 1)
    ]
    report("chunkwise after NumPy", 1000 * min(map(float, runs[1:])), " ms", most=100)
