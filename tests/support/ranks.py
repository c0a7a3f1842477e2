"""Threads that stand in for the ranks of `comm=`, so that a test needs no processes."""

import queue
import threading
from collections import deque
from unittest import mock

from chunkwise._ranks import cluster as _cluster


class Comm:
    """Both the communicator and its transport."""

    def __init__(self, rank, size, boxes):
        self.rank, self.size, self._boxes = rank, size, boxes
        self.longest_message = 0
        self._actions = {}

    def on_send(self, words, action):
        """Call `action` before this rank sends a message that holds `words`."""
        self._actions[words] = action

    def send(self, to, tag, data):
        for words, action in self._actions.items():
            if words in bytes(data):
                action()
        self._boxes[self.rank, to].append(bytes(data))
        self.longest_message = max(self.longest_message, len(data))
        return lambda: True

    def probe(self, source, tag):
        box = self._boxes[source, self.rank]
        return (source, len(box[0])) if box else None

    def receive(self, source, tag, data):
        data[:] = self._boxes[source, self.rank].popleft()
        return lambda: True

    def close(self):
        pass


def outcomes(size, work):
    """Return what `work(comm)` returns or raises on each rank."""
    boxes = {(a, b): deque() for a in range(size) for b in range(size)}
    done = queue.Queue()

    def run(rank):
        try:
            done.put((rank, work(Comm(rank, size, boxes))))
        except Exception as error:
            done.put((rank, error))

    with mock.patch.object(_cluster, "MpiTransport", lambda comm: comm):
        for rank in range(size):
            threading.Thread(target=run, args=[rank], daemon=True).start()
        by_rank = dict(done.get(timeout=120) for _ in range(size))
    assert not any(boxes.values()), "a message was never received"
    return [by_rank[rank] for rank in range(size)]


def on_ranks(size, work):
    results = outcomes(size, work)
    for result in results:
        if isinstance(result, Exception):
            raise result
    return results


def files_of(folder):
    return {p.relative_to(folder): p.read_bytes() for p in folder.rglob("*") if p.is_file()}
