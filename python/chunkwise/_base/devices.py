"""The one device that arrays live on, named as NumPy names it."""

from typing import Final, Literal, TypeAlias

Device: TypeAlias = Literal["cpu"]

CPU: Final = "cpu"
#: DLPack's type and number of that device.
DLPACK_CPU: Final = (1, 0)


def check_device(device: object) -> None:
    if device is not None and not (isinstance(device, str) and device == CPU):
        raise ValueError(f"unknown device {device!r}; the only one is {CPU!r}")
