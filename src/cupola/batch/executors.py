"""Where tasks run: on this machine's cores, or on a Dask cluster. Either way each file is in a worker process."""

import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from uuid import uuid4

from cupola.batch.setup import Setup
from cupola.batch.work import Result, Task, failure, work
from cupola.batch.workers import WorkerLostError, Workers
from cupola.errors import CupolaError
from cupola.extras import require

CONNECT_SECONDS = 15

_runs: dict[str, Workers] = {}
"""Inside a Dask worker: the processes of each run that it serves."""
_runs_lock = threading.Lock()


@dataclass(frozen=True)
class Executor:
    submit: Callable[[list[Task]], Future[list[Result]]]
    slots: Callable[[], int]
    """How many bundles of tasks can run at once, now."""
    bundle: int
    """The most tasks to submit together: enough that handing them out and committing them costs little."""


@contextmanager
def local(workers: Workers, setup: Setup, jobs: int) -> Iterator[Executor]:
    with ThreadPoolExecutor(jobs) as threads:
        try:
            yield Executor(lambda tasks: threads.submit(_work_all, workers, tasks, setup), lambda: jobs, 8)
        finally:
            workers.close()


@contextmanager
def cluster(address: str, setup: Setup, timeout: float) -> Iterator[Executor]:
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
                lambda tasks: futures.submit(_work_remotely, run, _Bundle(tasks), setup, timeout),
                lambda: sum(client.nthreads().values()),
                32,
            )
        finally:
            with suppress(Exception):
                futures.shutdown(wait=False)
                client.run(_end_run, run, on_error="ignore")


class _Bundle:
    """Hides the tasks from Dask, which would search through every field of each for futures."""

    def __init__(self, tasks: list[Task]) -> None:
        self.tasks = tasks


def _work_all(workers: Workers, tasks: list[Task], setup: Setup) -> list[Result]:
    results = []
    for task in tasks:
        try:
            results.append(workers.call(work, task, setup))
        except WorkerLostError as error:
            results.append(failure(task, str(error)))
    return results


def _work_remotely(run: str, bundle: _Bundle, setup: Setup, timeout: float) -> list[Result]:
    with _runs_lock:
        if run not in _runs:
            if differences := Setup.current(setup.settings).differences(setup):
                raise CupolaError(f"a Dask worker has {differences}; install the same Cupola and model on every node")
            _runs[run] = Workers(setup.settings, timeout=timeout)
    return _work_all(_runs[run], bundle.tasks, setup)


def _end_run(run: str) -> None:
    if workers := _runs.get(run):
        workers.close()
