"""The Climate Data Operators, as the judge of what the command computes."""

from .conda import conda_prefix
from .programs import run


def cdo(*arguments):
    """Run CDO, which writes netCDF-4, and return what it prints."""
    program = conda_prefix("cdo", "cdo=2.5") / "bin/cdo"
    return run([program, "-s", "-O", "-f", "nc4", *arguments]).stdout
