"""A worker process: `python -m cupola.batch.worker`. It answers pickled calls until its input closes."""

import os
import pickle
import signal
import sys
from typing import Any

from cupola.errors import CupolaError
from cupola.settings import Settings


def prepare(settings: Settings) -> None:
    """Import and load all that the first photograph will need."""
    import cv2

    import cupola.batch.work
    import cupola.pipeline  # noqa: F401
    from cupola.methods import load_method

    cv2.setNumThreads(1)
    load_method(settings.method, settings.model)


def serve() -> None:
    # Ctrl-C reaches every process of a terminal's job, and it is for the parent to act on.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    # What libraries print must not mix with the answers.
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    try:
        while True:
            function, arguments = pickle.load(sys.stdin.buffer)
            try:
                answer: Any = function(*arguments)
            except CupolaError as error:
                answer = error
            pickle.dump(answer, answers, pickle.HIGHEST_PROTOCOL)
            answers.flush()
    except (EOFError, BrokenPipeError, pickle.UnpicklingError):
        os._exit(0)


if __name__ == "__main__":
    serve()
