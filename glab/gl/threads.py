"""The thread that glab's own context lives on. GL calls from any other thread return garbage."""

import os
import threading
from collections.abc import Callable
from queue import SimpleQueue
from typing import Any, TypeVar

from glab.errors import DeviceError, ReleasedError

T = TypeVar("T")
_first_process: int | None = None


def check_process() -> None:
    """A forked child inherits the driver without its threads, and any GL call there may hang."""
    global _first_process
    _first_process = _first_process or os.getpid()
    if _first_process != os.getpid():
        raise DeviceError(
            "this process was forked from one that already used OpenGL, which does not survive a "
            "fork; start workers with multiprocessing.get_context('spawn'). Tensors can be pickled"
        )


class _Job:
    __slots__ = ("abandoned", "arguments", "done", "error", "function", "result")

    def __init__(self, function: Callable[..., object], arguments: tuple[object, ...]) -> None:
        self.function, self.arguments = function, arguments
        self.result: Any = None
        self.error: BaseException | None = None
        self.abandoned = False
        self.done = threading.Lock()
        self.done.acquire()


class GLThread:
    """Runs functions one at a time on one thread. A queue and a lock are cheaper than a Future."""

    def __init__(self) -> None:
        self._jobs: SimpleQueue[_Job] = SimpleQueue()
        self._job: _Job | None = None
        self._serving = True
        self._thread = threading.Thread(target=self._serve, name="glab GL", daemon=True)
        self._thread.start()

    def call(self, function: Callable[..., T], *arguments: object) -> T:
        if threading.get_ident() == self._thread.ident:
            return function(*arguments)
        job = _Job(function, arguments)
        self._jobs.put(job)
        try:
            # Waking now and then lets Ctrl+C through on Windows, and notices a close.
            while not job.done.acquire(timeout=0.2):
                if not self._thread.is_alive() and job.done.locked():
                    raise ReleasedError("the device was closed; make a new glab.Device")
        except BaseException:  # Ctrl+C, or whatever a signal handler raises
            job.abandoned = True
            raise
        if job.error is not None:
            try:
                raise job.error
            finally:
                job.error = None  # or the traceback would keep textures in a cycle
        result: T = job.result
        job.result = job.arguments = None  # type: ignore[assignment]
        return result

    def post(self, function: Callable[[], object]) -> None:
        """Run `function` soon, without waiting. Safe to call from a finalizer."""
        self._jobs.put(_Job(function, ()))

    def abandoned(self) -> bool:
        """Whether the caller of the running function was interrupted."""
        return self._job is not None and self._job.abandoned

    def stop(self, last: Callable[[], object]) -> None:
        """End with `last`. Callers still waiting behind it are told that the device is closed."""

        def finish() -> None:
            self._serving = False
            last()

        self.post(finish)
        if threading.get_ident() != self._thread.ident and _first_process == os.getpid():
            self._thread.join()

    def _serve(self) -> None:
        while self._serving:
            job = self._job = self._jobs.get()
            try:
                job.result = job.function(*job.arguments)
            except BaseException as error:
                job.error = error
            done, self._job = job.done, None
            del job
            done.release()
