"""A Dask cluster as ranks: the client is rank 0, and each worker runs one long task."""

from __future__ import annotations

import contextlib
import pickle
import sys
import time
import uuid
from collections import defaultdict, deque
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

from . import _core
from ._cluster import Call, Prepare, take_part
from ._expressions import restore_all

if TYPE_CHECKING:
    from ._array import Array

_STOP = -1  # The sender of the message that ends a job.
_CHECK_SECONDS = 0.5
_LONGEST_PAUSE = 0.1
_WIND_DOWN_SECONDS = 10


def _distributed() -> Any:
    """Return the package, which whoever has a client or runs a task has imported."""
    return sys.modules.get("distributed")


class _QueueTransport:
    """Carries messages through a queue on the scheduler for each rank.

    `check` is called now and then, and raises if the job cannot go on.
    """

    def __init__(
        self, client: Any, job: str, rank: int, size: int, check: Callable[[], None]
    ) -> None:
        self.rank, self.size = rank, size
        self._client, self._job, self._check = client, job, check
        self._queues: dict[int, Any] = {}
        self._arrived: defaultdict[tuple[int, int], deque[bytes]] = defaultdict(deque)
        self._checked_at = self._active_at = time.monotonic()

    def queue(self, rank: int) -> Any:
        if rank not in self._queues:
            self._queues[rank] = _distributed().Queue(f"{self._job}-{rank}", client=self._client)
        return self._queues[rank]

    def _collect(self) -> None:
        for source, tag, data in self.queue(self.rank).get(batch=True):
            self._arrived[source, tag].append(data)

    def check(self) -> None:
        if time.monotonic() - self._checked_at > _CHECK_SECONDS:
            self._collect()
            if self._arrived[_STOP, 0]:
                raise RuntimeError("the client has stopped the evaluation")
            self._check()
            self._checked_at = time.monotonic()

    def send(self, to: int, tag: int, data: memoryview) -> Callable[[], bool]:
        self.queue(to).put((self.rank, tag, bytes(data)))
        self._active_at = time.monotonic()
        return lambda: True

    def probe(self, source: int, tag: int) -> tuple[int, int] | None:
        waiting = self._arrived[source, tag]
        if not waiting:
            self._collect()
        if waiting:
            return source, len(waiting[0])
        self.check()
        # Each look is a request to the scheduler, which many waiting ranks would swamp.
        time.sleep(min((time.monotonic() - self._active_at) / 8, _LONGEST_PAUSE))
        return None

    def receive(self, source: int, tag: int, data: memoryview) -> Callable[[], bool]:
        data[:] = self._arrived[source, tag].popleft()
        self._active_at = time.monotonic()
        return lambda: True

    def close(self) -> None:
        while self._queues:
            self._queues.popitem()[1].close()


class _ClientTransport(_QueueTransport):
    def __init__(self, client: Any, job: _Job) -> None:
        super().__init__(client, job.name, 0, job.size, job.check)
        self._stop = job.stop

    def probe(self, source: int, tag: int) -> tuple[int, int] | None:
        try:
            return super().probe(source, tag)
        except BaseException:
            self._stop()  # Before the engine removes what the workers are writing into.
            raise


def _unpickled_call(payload: bytes) -> Call:
    prepare, serialized, arguments = pickle.loads(payload)
    call: Call = prepare(restore_all(*serialized), *arguments)
    return call


def _work(job: str, rank: int, size: int, payload: bytes) -> None:
    distributed = _distributed()
    worker = distributed.get_worker()
    task = worker.state.tasks[worker.get_current_task()]

    def check() -> None:
        if task.state == "cancelled":
            raise RuntimeError("the client has gone")

    # Two jobs that each held some workers' only thread would wait for each other for ever.
    distributed.secede()
    with contextlib.closing(
        _QueueTransport(distributed.get_client(), job, rank, size, check)
    ) as transport:
        limit = worker.memory_manager.memory_limit
        memory = min(int(limit) // 4, _core.memory()) if limit else None
        cluster = _core.Cluster(transport, True, worker.state.nthreads, memory, transport.check)
        take_part(cluster, partial(_unpickled_call, payload))


class _Job:
    """The workers' tasks, as the client sees them."""

    def __init__(self, client: Any) -> None:
        self._client = client
        self._workers = sorted(client.nthreads())
        if not self._workers:
            raise RuntimeError("the cluster has no workers; call client.wait_for_workers first")
        self.name = f"chunkwise-{uuid.uuid4().hex}"
        self.size = len(self._workers) + 1
        self._futures: dict[str, Any] = {}
        self._stopped = False

    def start(self, payload: bytes) -> None:
        [shared] = self._client.scatter([payload], hash=False)
        for rank, worker in enumerate(self._workers, 1):
            self._futures[worker] = self._client.submit(
                partial(_work, self.name, rank, self.size),
                shared,
                key=f"{self.name}-{rank}",
                workers=[worker],
                allow_other_workers=False,
                retries=0,
            )

    def _running(self) -> list[str]:
        alive = self._client.nthreads()
        return [w for w, future in self._futures.items() if w in alive and not future.done()]

    def check(self) -> None:
        for worker in self._futures.keys() - self._running():
            if self._futures[worker].status == "error":
                raise self._futures[worker].exception()
            raise RuntimeError(f"the worker {worker} was lost, and with it its share of the work")

    def wait(self) -> None:
        deadline = time.monotonic() + _WIND_DOWN_SECONDS
        while self._running() and time.monotonic() < deadline:
            time.sleep(0.01)

    def stop(self) -> None:
        """Tell the workers that still run to give up, and wait a while for that."""
        if self._stopped:
            return
        self._stopped = True
        with contextlib.closing(_ClientTransport(self._client, self)) as transport:
            for worker in self._running():
                transport.queue(self._workers.index(worker) + 1).put((_STOP, 0, b""))
            self.wait()

    def errors(self) -> list[BaseException]:
        return [future.exception() for future in self._futures.values() if future.status == "error"]

    def cancel(self) -> None:
        self._client.cancel(list(self._futures.values()))


def run_on_workers(
    client: Any, prepare: Prepare, arrays: list[Array], arguments: tuple[Any, ...]
) -> Any:
    if _distributed() is None or not isinstance(client, _distributed().Client):
        raise TypeError(f"client must be a dask.distributed.Client, not {type(client).__name__}")
    if client.asynchronous:
        raise TypeError("client must not be asynchronous")
    import cloudpickle

    prepare(arrays, *arguments)  # Raises for wrong arguments before any worker has begun.
    payload = cloudpickle.dumps((prepare, _core.serialize(arrays), arguments))
    # From the same bytes as the workers, so that all make the same plan.
    call = _unpickled_call(payload)
    job = _Job(client)
    with contextlib.closing(_ClientTransport(client, job)) as transport:
        try:
            job.start(payload)
            result = call(_core.Cluster(transport, True, None, None, None))
        except BaseException as error:
            job.stop()
            # The engine passes on only the text of an exception from the user's own code.
            for original in job.errors():
                if type(error) is RuntimeError and type(original) is not RuntimeError:
                    raise original from None
            raise
        else:
            job.wait()
            return result
        finally:
            job.cancel()
