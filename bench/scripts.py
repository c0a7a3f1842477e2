"""Everyday xarray scripts, each in a new process, against Dask and dask-array."""

import os
import re
import statistics
import subprocess
import sys
from pathlib import Path

from .data import Skipped
from .harness import Settings, report, require

_SHARED = Path(__file__).resolve().parents[2] / "shared" / "bench" / "scripts"
#: In seconds. dask-array takes many minutes over two scripts, in which Dask is the faster peer.
_LONGEST_RUN = 90
#: A row ends with our seconds, our resident MiB, the ratio, and what failed.
_ROW = re.compile(r"^(\w+) .*?(?:\d s +(\d+)|-) +(\d+\.\d\d|nan)(?: |$)", re.MULTILINE)


def _race(program: Path, settings: Settings) -> None:
    if not _SHARED.is_dir():
        raise Skipped(f"{_SHARED} is absent")
    inputs = settings.scratch / "inputs"
    subprocess.run([sys.executable, "-W", "ignore", _SHARED / "data.py", inputs], check=True)
    print("\nscripts: seconds and resident MiB of one run each, with a budget of 512 MiB")
    command = [sys.executable, "-P", str(program), str(inputs), *sorted(settings.rows)]
    # Under the newest Python, the path that we were given leads to chunkwise itself.
    path = os.pathsep.join(filter(None, [str(_SHARED), os.environ.get("PYTHONPATH")]))
    environment = {"LIMIT_S": str(_LONGEST_RUN), **os.environ}
    environment |= {"PYTHONPATH": path, "TMPDIR": str(settings.scratch)}
    table = ""
    with subprocess.Popen(command, env=environment, text=True, stdout=subprocess.PIPE) as race:
        for line in race.stdout or ():
            print(line, end="")
            table += line
    require(race.returncode == 0, program.name)
    rows = [row for row in _ROW.findall(table) if row[2] != "nan"]
    for name, _, ratio in rows:
        require(float(ratio) > 0, name)
    ratios = [float(ratio) for *_, ratio in rows]
    report("geometric mean", statistics.geometric_mean(ratios), least=3.5)
    report("worst", min(ratios), least=1.5)
    report("resident", max(int(peak) for _, peak, _ in rows), " MiB", most=900)


def scripts(settings: Settings) -> None:
    """eighteen xarray scripts on 900 MiB a variable, against Dask and dask-array; one run"""
    _race(_SHARED / "race.py", settings)


def more_scripts(settings: Settings) -> None:
    """ten other xarray scripts on the same inputs; one run"""
    _race(Path(__file__).with_name("more_scripts.py"), settings)
