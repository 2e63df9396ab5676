"""Call a function on many items, each call in a worker process: on this machine's cores, or on a Dask cluster."""

import threading
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, CancelledError, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import islice
from typing import Any, TypeVar
from uuid import uuid4

from cupola.errors import CupolaError
from cupola.extras import require
from cupola.settings import Settings
from cupola.workers.pool import WorkerLostError, Workers

Label = TypeVar("Label")
Item = TypeVar("Item")
Answer = TypeVar("Answer")

CONNECT_SECONDS = 15
RECOUNT_SECONDS = 2.0

_runs: dict[str, Workers] = {}
"""Inside a Dask worker: the processes of each run that it serves."""
_runs_lock = threading.Lock()


class Bundle:
    """Calls that are handed out together. As an object it hides them from Dask, which would search every field."""

    def __init__(self, function: Callable[[Any], Any], items: list[Any]) -> None:
        self.function, self.items = function, items

    def run(self, workers: Workers) -> list[Any]:
        answers = []
        for item in self.items:
            try:
                answers.append(workers.call(self.function, item))
            except WorkerLostError as error:
                answers.append(error)
        return answers


@dataclass(frozen=True)
class Executor:
    submit: Callable[[Bundle], Future[list[Any]]]
    slots: Callable[[], int]
    """How many bundles can run at once, now."""
    bundle: int
    """The most items to submit together: enough that handing them out and storing their answers costs little."""

    def map(
        self,
        function: Callable[[Item], Answer],
        items: Iterable[tuple[Label, Item]],
        *,
        total: int = 0,
        in_order: bool = False,
        progress: Callable[[int, int, int], None] = lambda done, total, slots: None,
    ) -> Iterator[list[tuple[Label, Answer | WorkerLostError]]]:
        """Each item's label with its answer, in lists of those that have just finished. The labels stay here.

        An item that crashes or hangs its worker twice gets that error as its answer. It reads only a little ahead, and
        items go out one by one unless their `total` is given.
        """
        waiting, running = iter(items), dict[Future[list[Any]], list[Label]]()
        sent, done, slots, recount = 0, 0, 0, 0.0
        while True:
            if time.monotonic() > recount:
                slots, recount = self.slots(), time.monotonic() + RECOUNT_SECONDS
            if total:
                progress(done, total, slots)
            while len(running) < (3 if in_order else 2) * max(slots, 1):
                # Bundles shrink towards the end, so that all the workers finish together.
                size = min(self.bundle, max(total - sent, 0) // (4 * max(slots, 1)) + 1)
                if not (some := list(islice(waiting, size))):
                    break
                running[self.submit(Bundle(function, [item for _, item in some]))] = [label for label, _ in some]
                sent += len(some)
            if not running:
                return
            awaited = list(running)[: 1 if in_order else None]
            wait(awaited, RECOUNT_SECONDS, FIRST_COMPLETED)
            finished = [pair for future in awaited if future.done() for pair in _answers(future, running.pop(future))]
            if finished:
                yield finished
                done += len(finished)


def _answers(future: Future[list[Any]], labels: list[Label]) -> Iterator[tuple[Label, Any]]:
    try:
        answers = future.result()
    except CancelledError:
        raise ConnectionError("the Dask scheduler went away") from None
    except Exception as error:
        if type(error).__name__ != "KilledWorker":
            raise
        answers = [WorkerLostError("the cluster's workers kept dying while they held this file")] * len(labels)
    return zip(labels, answers, strict=True)


@contextmanager
def local(workers: Workers, jobs: int) -> Iterator[Executor]:
    """The workers are stopped at the end."""
    with ThreadPoolExecutor(jobs) as threads:
        try:
            yield Executor(lambda bundle: threads.submit(bundle.run, workers), lambda: jobs, 8)
        finally:
            workers.close()


@contextmanager
def cluster(address: str, settings: Settings, timeout: float, check: Callable[[], None]) -> Iterator[Executor]:
    """Each Dask worker calls `check` before its first item, to raise if it is not fit for the work."""
    require("cluster", "distributed")
    from distributed import Client

    try:
        client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise CupolaError(f"no Dask scheduler answers at {address}: {error}") from None
    run = uuid4().hex
    with client:
        futures = client.get_executor(pure=False)
        try:
            yield Executor(
                lambda bundle: futures.submit(_run_remotely, run, bundle, settings, timeout, check),
                lambda: sum(client.nthreads().values()),
                32,
            )
        finally:
            with suppress(Exception):
                futures.shutdown(wait=False)
                client.run(_end_run, run, on_error="ignore")


def _run_remotely(run: str, bundle: Bundle, settings: Settings, timeout: float, check: Callable[[], None]) -> list[Any]:
    with _runs_lock:
        if run not in _runs:
            check()
            _runs[run] = Workers(settings, timeout=timeout)
    return bundle.run(_runs[run])


def _end_run(run: str) -> None:
    if workers := _runs.get(run):
        workers.close()
