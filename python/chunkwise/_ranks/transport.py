"""The engine's transport over an mpi4py communicator."""

import sys
from collections.abc import Callable
from typing import Any


class MpiTransport:
    """Works on a duplicate of `comm`, so making it and closing it are collective."""

    def __init__(self, comm: Any) -> None:
        # Whoever has a communicator has imported mpi4py, and importing it here would start MPI.
        self._mpi: Any = sys.modules.get("mpi4py.MPI")
        if self._mpi is None or not isinstance(comm, self._mpi.Intracomm):
            raise TypeError(f"comm must be an mpi4py intracommunicator, not {type(comm).__name__}")
        if comm == self._mpi.COMM_NULL:
            raise ValueError("comm is MPI.COMM_NULL: this rank is not in the communicator")
        self._comm = comm.Dup()
        self._status = self._mpi.Status()
        self.rank: int = comm.Get_rank()
        self.size: int = comm.Get_size()

    def send(self, to: int, tag: int, data: memoryview) -> Callable[[], bool]:
        """Start to send, and return a function that tells whether that is done."""
        if self._mpi.Is_finalized():
            raise RuntimeError("MPI has been finalized")
        done: Callable[[], bool] = self._comm.Isend([data, self._mpi.BYTE], to, tag).Test
        return done

    def receive(self, source: int, tag: int, data: memoryview) -> Callable[[], bool]:
        done: Callable[[], bool] = self._comm.Irecv([data, self._mpi.BYTE], source, tag).Test
        return done

    def probe(self, source: int, tag: int) -> tuple[int, int] | None:
        """Return the sender and the size of the next message. A negative source means any."""
        if not self._comm.Iprobe(self._mpi.ANY_SOURCE if source < 0 else source, tag, self._status):
            return None
        return self._status.Get_source(), self._status.Get_count(self._mpi.BYTE)

    def close(self) -> None:
        self._comm.Free()
