"""How a batch scales: time and memory by size, resuming, and Dask beside local workers.

    python benchmarks/cohort.py

Each cohort is a folder of links to a few real photographs. Cupola shares no work between files, so each link costs
what a photograph would, except that it is read from the page cache. Run it on an idle machine.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from itertools import cycle
from pathlib import Path

import psutil
from distributed import Client

FULL_SIZE = Path(__file__).parents[2] / "shared" / "data" / "full-size"
BIOBANK = 170_000


@dataclass(frozen=True)
class Run:
    seconds: float
    main_mb: float
    worker_mb: float
    """Peak resident memory of the command's own process, and of its largest worker."""


def cohort(folder: Path, photographs: list[Path], size: int) -> Path:
    folder.mkdir()
    for number, photograph in zip(range(size), cycle(photographs)):
        name = f"{1_000_000 + number // 2}_{21015 + number % 2}_0_0{photograph.suffix}"
        (folder / name).symlink_to(photograph.resolve())
    return folder


def analyze(folder: Path, out: Path, *options: object) -> Run:
    started, main, worker = time.perf_counter(), 0, 0
    arguments = [sys.executable, "-m", "cupola", "analyze", folder, "--out", out, *options]
    process = psutil.Popen(list(map(str, arguments)), stdout=subprocess.DEVNULL)
    while True:
        with suppress(psutil.Error):
            main = max(main, process.memory_info().rss)
            worker = max([worker, *(child.memory_info().rss for child in process.children())])
        with suppress(psutil.TimeoutExpired):
            if status := process.wait(0.25):
                sys.exit(f"cupola analyze exited with {status}")
            return Run(time.perf_counter() - started, main / 1e6, worker / 1e6)


def on_dask(folder: Path, scratch: Path, workers: int) -> Run:
    """With a scheduler and its workers on this machine's loopback, sharing the cores, and started beforehand."""
    file = scratch / "scheduler.json"
    common = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0", "--scheduler-file", file]
    worker = ["worker", "--nthreads", "1", "--local-directory", scratch]
    with ExitStack() as stack:
        for role in (["scheduler", "--port", "0"], *[worker] * workers):
            process = subprocess.Popen([sys.executable, "-m", "dask", *role, *common], stderr=subprocess.DEVNULL)
            stack.enter_context(process)
            stack.callback(process.terminate)
        with Client(scheduler_file=str(file)) as client:
            client.wait_for_workers(workers, timeout=120)
            address = client.scheduler.address
        return analyze(folder, scratch / "dask", "--scheduler", address)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--sizes", type=int, nargs=2, default=[2_000, 20_000], metavar=("SMALL", "LARGE"))
    parser.add_argument("--png-size", type=int, default=1_000, help="how many PNGs the estimate rests on")
    parser.add_argument("--jobs", type=int, default=2, help="local workers, and Dask workers")
    parser.add_argument("--jpegs", type=Path, nargs="+", default=sorted(FULL_SIZE.glob("origa_*.jpg")))
    parser.add_argument("--pngs", type=Path, nargs="+", default=sorted(FULL_SIZE.glob("*.png")))
    options = parser.parse_args()
    if not options.jpegs or not options.pngs:
        parser.error(f"{FULL_SIZE} is not here; name photographs with --jpegs and --pngs")
    small, large = options.sizes
    jobs = ("--jobs", options.jobs)

    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        analyze(options.jpegs[0], scratch / "compiled")
        runs = {}
        for size in (small, large):
            folder = cohort(scratch / str(size), options.jpegs, size)
            run = runs[size] = analyze(folder, scratch / f"out{size}", *jobs)
            print(
                f"{size:,} JPEGs: {run.seconds:.1f} s, {size / run.seconds:.1f} a second; "
                f"peak {run.worker_mb:.0f} MB in a worker (target: under 400), {run.main_mb:.0f} MB in the command"
            )
        growth = (runs[large].seconds / large) / (runs[small].seconds / small)
        print(f"Time for each photograph at {large:,} over that at {small:,}: {growth:.2f} (linear: 1)")

        again = analyze(folder, scratch / f"out{large}", *jobs).seconds
        print(f"Resuming {large:,}: {again:.1f} s, {again / runs[large].seconds:.1%} of the run (target: under 2%)")

        dask = on_dask(scratch / str(small), scratch, options.jobs).seconds
        share = runs[small].seconds / dask
        print(f"{options.jobs} Dask workers on {small:,}: {dask:.1f} s, {share:.0%} of the local rate (target: 85%)")

        png = analyze(cohort(scratch / "png", options.pngs, options.png_size), scratch / "outpng", *jobs).seconds
        written = sum(path.stat().st_size for path in (scratch / f"out{large}").iterdir()) / large
        print(f"{options.png_size:,} PNGs: {png:.1f} s, {options.png_size / png:.1f} a second")
        print(
            f"Estimate for {BIOBANK:,} such PNGs on {options.jobs} cores: "
            f"{png / options.png_size * BIOBANK / 3600:.1f} hours, and {written * BIOBANK / 1e9:.1f} GB of results"
        )


if __name__ == "__main__":
    main()
