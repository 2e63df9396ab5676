"""One run of `cupola analyze`: plan, hand out the work, and store each result as it comes."""

import sqlite3
import time
from collections import Counter
from collections.abc import Callable, Collection, Iterator
from concurrent.futures import FIRST_COMPLETED, CancelledError, Future, wait
from contextlib import ExitStack, closing, suppress
from dataclasses import replace
from itertools import islice
from pathlib import Path

from cupola.batch.database import locked
from cupola.batch.executors import Executor, cluster, local
from cupola.batch.layout import RUN_LOCK, SKIPPED, STORE, Kind
from cupola.batch.outputs import remove_outputs
from cupola.batch.plan import Plan
from cupola.batch.setup import Setup
from cupola.batch.store import Store
from cupola.batch.tables import SKIPPED_COLUMNS, claim_folder, write_tables
from cupola.batch.updates import Job, job_for, keep
from cupola.batch.work import Result, failure
from cupola.batch.workers import Workers, available_cores
from cupola.errors import CupolaError
from cupola.io.statements import from_option
from cupola.io.writing import write_csv
from cupola.methods import load_method
from cupola.settings import Settings

RECOUNT_SECONDS = 2.0


def run_batch(
    inputs: Collection[Path],
    folder: Path,
    settings: Settings,
    *,
    kinds: Collection[Kind] = (),
    um_per_pixel: float | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    redo: bool = False,
    workers: Workers | None = None,
    progress: Callable[[int, int, int], None] = lambda done, total, slots: None,
) -> Counter[str]:
    """Analyse photographs, folders and manifests into a folder, going on from whatever it holds.

    Returns counts: of the inputs, `photographs`, `skipped` and `repeated`; of those photographs, `analysed`, `failed`,
    `unchanged` and `missing`; and `earlier`, the stored rows that are not among them. However the run ends, the
    results so far are in the store.
    """
    setup = Setup.current(settings)
    with ExitStack() as stack:
        workers = workers or stack.enter_context(Workers(setup.settings))
        plan = stack.enter_context(closing(Plan(inputs, folder, from_option(um_per_pixel))))
        executor = stack.enter_context(
            cluster(scheduler, setup, workers.timeout)
            if scheduler
            else local(workers, setup, jobs or available_cores())
        )
        if not (folder / STORE).exists():
            claim_folder(folder)
        stack.enter_context(locked(folder / RUN_LOCK, f"another `cupola analyze` is running in {folder}"))
        store = stack.enter_context(Store(folder, create=setup))
        with store.database.transaction():
            _adopt(store, setup, redo)
            store.remember("asked", sorted(kinds))
            store.remember("input_columns", list(dict.fromkeys(store.recall("input_columns", [])) | plan.columns))
        try:
            if redo:
                write_tables(store)
            write_csv(folder / SKIPPED, SKIPPED_COLUMNS, plan.skipped())
            plan.compare(store, kinds)
            for finished in _finished(executor, plan.jobs(store), plan.counts["todo"], progress):
                with store.database.transaction():
                    for job, result in finished:
                        _keep(store, plan, job, result)
        except BaseException:
            workers.close()
            with suppress(OSError, sqlite3.Error):
                write_tables(store)
            raise
        write_tables(store)
        return plan.counts


def _adopt(store: Store, setup: Setup, redo: bool) -> None:
    """Make this the store's setup. Results of another one are never left beside its own."""
    differences = store.setup.differences(setup)
    if differences and not redo and store.count() > store.count(status="error"):
        raise CupolaError(
            f"{store.folder} holds results made with {differences}. Use another --out, or add --redo to analyse "
            "them all again, which keeps the reviews"
        )
    store.remember("setup", setup.to_json())
    if redo and differences:
        load_method(setup.settings.method, setup.settings.model)
        for entry in store.entries():
            job = job_for(store, entry._replace(stamp=None))
            waiting = failure(job.task, "not yet analysed with the new settings; run `cupola analyze` again")
            keep(store, job, replace(waiting, content_hash=entry.content_hash))


def _finished(
    executor: Executor, jobs: Iterator[Job], total: int, progress: Callable[[int, int, int], None]
) -> Iterator[list[tuple[Job, Result]]]:
    """The results as they come, with only a few bundles under way for each slot."""
    running: dict[Future[list[Result]], list[Job]] = {}
    done, waiting, slots, recount = 0, total, 0, 0.0
    while done < total:
        if time.monotonic() > recount:
            slots, recount = executor.slots(), time.monotonic() + RECOUNT_SECONDS
        progress(done, total, slots)
        while waiting and len(running) < 2 * max(slots, 1):
            # Bundles shrink towards the end, so that all the workers finish together.
            bundle = list(islice(jobs, min(executor.bundle, waiting // (4 * max(slots, 1)) + 1)))
            running[executor.submit([job.task for job in bundle])] = bundle
            waiting -= len(bundle)
        finished: list[tuple[Job, Result]] = []
        wait(running, RECOUNT_SECONDS, FIRST_COMPLETED)
        for future in [future for future in running if future.done()]:
            bundle = running.pop(future)
            finished += zip(bundle, _results(future, bundle), strict=True)
        yield finished
        done += len(finished)
    progress(done, total, slots)


def _results(future: Future[list[Result]], bundle: list[Job]) -> list[Result]:
    try:
        return future.result()
    except CancelledError:
        raise ConnectionError("the Dask scheduler went away") from None
    except Exception as error:
        if type(error).__name__ != "KilledWorker":
            raise
        return [failure(job.task, "the cluster's workers kept dying while they held this file") for job in bundle]


def _keep(store: Store, plan: Plan, job: Job, result: Result) -> None:
    failed = result.cells is not None and result.cells["status"] == "error"
    plan.counts["failed"] += failed
    plan.counts["analysed" if result.analysis else "unchanged"] += 1
    if failed and job.task.known and next(store.entries(id=job.entry.id)).stamp == job.entry.stamp:
        # Only an output was wanted, and failing to draw it is no reason to lose the result.
        return
    if job.entry.id is None and (id := plan.moved_from(result.content_hash)):
        [old] = store.entries(id=id)
        remove_outputs(store.folder, old.key)
        job = replace(job, entry=job.entry._replace(id=id))
    keep(store, job, result)
