"""Compiles geo.c to bitcode, and finds how much of the Earth lies within 5000 km of Paris."""

import subprocess
import tempfile
from pathlib import Path

import chunkwise as cw

with tempfile.TemporaryDirectory() as folder:
    source, bitcode = Path(__file__).with_name("geo.c"), Path(folder, "geo.bc")
    subprocess.run(["clang-19", "-O2", "-c", "-emit-llvm", source, "-o", bitcode], check=True)
    geo = cw.load_library("geo", bitcode)

print(f"Paris to New York: {float(geo.distance(48.86, 2.35, 40.71, -74.01)):.0f} km")

lat = cw.linspace(-89.95, 89.95, 1800)[:, None]
lon = cw.linspace(-179.95, 179.95, 3600)
near = cw.expr("geo.distance(lat, lon, 48.86, 2.35) < 5000", lat=lat, lon=lon)
weight = cw.cos(lat * (cw.pi / 180))
print(f"within 5000 km: {float((near * weight).mean() / weight.mean()):.1%}")
