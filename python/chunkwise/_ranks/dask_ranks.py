"""A Dask cluster as ranks: the client is rank 0, and each worker runs one long task."""

from __future__ import annotations

import contextlib
import pickle
import sys
import threading
import time
import traceback
import uuid
from collections import defaultdict, deque
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

from .. import _core
from .._user.recipes import restore_all
from .calls import Call, Prepare, take_part

if TYPE_CHECKING:
    from .._arrays.array import Array

_STOP = "stop"
_CHECK_SECONDS = 0.5
_PAUSE_SECONDS = 0.1
_WIND_DOWN_SECONDS = 10


def _distributed() -> Any:
    """Return the package, which whoever has a client or runs a task has imported."""
    return sys.modules.get("distributed")


def _queue_of(client: Any, job: str, rank: int) -> Any:
    return _distributed().Queue(f"{job}-{rank}", client=client)


class _QueueTransport:
    """Carries messages through a queue on the scheduler for each rank.

    `check` is called now and then, and raises if the job cannot go on.
    """

    def __init__(
        self, client: Any, job: str, rank: int, size: int, check: Callable[[], None]
    ) -> None:
        self.rank, self.size = rank, size
        self._client, self._job, self._check = client, job, check
        self._queues = {rank: _queue_of(client, job, rank)}
        self._arrived: defaultdict[tuple[int, int], deque[bytes]] = defaultdict(deque)
        self._news = threading.Event()
        self._failure: BaseException | None = None
        self._checked_at = time.monotonic()
        # A wait with a time limit is an error in the scheduler's log, and polling would swamp it.
        self._listener = threading.Thread(target=self._listen, daemon=True)
        self._listener.start()

    def _listen(self) -> None:
        try:
            while (message := self._queues[self.rank].get()) != _STOP:
                source, tag, data = message
                self._arrived[source, tag].append(data)
                self._news.set()
            raise RuntimeError("the client has stopped the evaluation")
        except BaseException as error:
            self._failure = error

    def check(self) -> None:
        if self._failure is not None:
            raise self._failure
        if time.monotonic() - self._checked_at > _CHECK_SECONDS:
            self._check()
            self._checked_at = time.monotonic()

    def send(self, to: int, tag: int, data: memoryview) -> Callable[[], bool]:
        if to not in self._queues:
            self._queues[to] = _queue_of(self._client, self._job, to)
        self._queues[to].put((self.rank, tag, bytes(data)))
        return lambda: True

    def probe(self, source: int, tag: int) -> tuple[int, int] | None:
        self._news.clear()
        waiting = self._arrived[source, tag]
        if not waiting:
            self.check()
            self._news.wait(_PAUSE_SECONDS)
        return (source, len(waiting[0])) if waiting else None

    def receive(self, source: int, tag: int, data: memoryview) -> Callable[[], bool]:
        data[:] = self._arrived[source, tag].popleft()
        return lambda: True

    def close(self) -> None:
        if self._queues and self._listener.is_alive():
            self._queues[self.rank].put(_STOP)
            self._listener.join(_WIND_DOWN_SECONDS)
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


def _sendable(error: Exception, where: str) -> Exception:
    """Return a copy with the traceback as a note, or a stand-in if `error` has no sound pickle."""
    import cloudpickle

    try:
        copy: Exception = pickle.loads(cloudpickle.dumps(error))
    except Exception:
        copy = RuntimeError(repr(error))
    copy.add_note(f"{where}:\n{''.join(traceback.format_tb(error.__traceback__))}")
    return copy


def _work(job: str, rank: int, size: int, payload: bytes) -> Exception | None:
    """Return what goes wrong, which every worker would log if it were raised."""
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
        try:
            take_part(cluster, partial(_unpickled_call, payload))
        except Exception as error:
            return _sendable(error, f"On the worker {worker.address}")
    return None


def _error_of(future: Any) -> BaseException | None:
    error: BaseException | None = None
    if future.status == "error":
        error = future.exception()
    elif future.status == "finished":
        error = future.result(timeout=_WIND_DOWN_SECONDS)
    return error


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
        self.stopped = False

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
            lost = RuntimeError(f"the worker {worker} was lost, and with it its share of the work")
            raise _error_of(self._futures[worker]) or lost

    def wait(self) -> None:
        deadline = time.monotonic() + _WIND_DOWN_SECONDS
        while self._running() and time.monotonic() < deadline:
            time.sleep(0.01)

    def stop(self) -> None:
        """Tell the workers that still run to give up, and wait a while for that."""
        if self.stopped:
            return
        self.stopped = True
        with contextlib.ExitStack() as queues:
            for worker in self._running():
                queue = _queue_of(self._client, self.name, self._workers.index(worker) + 1)
                queues.enter_context(contextlib.closing(queue)).put(_STOP)
            self.wait()

    def errors(self) -> list[BaseException]:
        return list(filter(None, map(_error_of, self._futures.values())))

    def cancel(self) -> None:
        self._client.cancel(list(self._futures.values()))


def run_on_workers(
    client: Any, prepare: Prepare, arrays: list[Array], arguments: tuple[Any, ...]
) -> Any:
    if _distributed() is None or not isinstance(client, _distributed().Client):
        raise TypeError(f"client must be a dask.distributed.Client, not {type(client).__name__}")
    if client.asynchronous:
        raise TypeError("client must not be asynchronous")
    if client.status != "running":
        raise RuntimeError(f"the client is {client.status}")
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
            if isinstance(error, Exception) and not job.stopped:
                job.wait()  # All know of it, and a stop could overtake their last messages.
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
