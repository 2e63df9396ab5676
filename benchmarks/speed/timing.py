"""Clocks for commands and for calls."""

import os
import re
import resource
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from typing import TypeVar

import psutil

T = TypeVar("T")

CUPOLA = Path(sys.executable).with_name("cupola")
WATCH_SECONDS = 0.25


@dataclass(frozen=True)
class Run:
    seconds: float
    cpu_seconds: float
    main_mb: float
    worker_mb: float
    """Peak resident memory of the command's own process, and of its largest child."""


def run(*command: object, cores: int = 2) -> Run:
    """Time a command, which must succeed."""
    allowed, peaks, ended = os.sched_getaffinity(0), {}, threading.Event()

    def watch() -> None:
        while not ended.wait(WATCH_SECONDS):
            with suppress(psutil.Error, OSError):
                for member in (process, *process.children()):
                    for kilobytes in re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{member.pid}/status").read_text()):
                        peaks[member.pid] = int(kilobytes) * 1024 / 1e6

    os.sched_setaffinity(0, sorted(allowed)[:cores])
    started, cpu_before = time.perf_counter(), _children_cpu()
    process = psutil.Popen(list(map(str, command)), stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    os.sched_setaffinity(0, allowed)
    watcher = threading.Thread(target=watch, daemon=True)
    watcher.start()
    output = process.communicate()[0]
    seconds = time.perf_counter() - started
    ended.set()
    watcher.join()
    if process.returncode:
        sys.exit(f"{' '.join(map(str, command))} exited with {process.returncode}:\n{output}")
    return Run(seconds, _children_cpu() - cpu_before, peaks.pop(process.pid, 0), max(peaks.values(), default=0))


def seconds_each(call: Callable[[T], object], items: Iterable[T], clock: Callable[[], float]) -> list[float]:
    times = []
    for item in items:
        started = clock()
        call(item)
        times.append(clock() - started)
    return times


def median_ms(call: Callable[[T], object], items: Iterable[T]) -> float:
    return 1000 * median(seconds_each(call, items, time.perf_counter))


def processor() -> str:
    names = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return names[0] if names else os.uname().machine


def _children_cpu() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime
