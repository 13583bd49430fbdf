"""A line in a notebook's output that shows how a long compile is getting on."""

import contextvars
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

PATIENCE = 2.0  # seconds before anything is shown
_PERIOD = 0.5


@contextmanager
def progress(status: Callable[[], str]) -> Iterator[None]:
    """Show `status()` while a slow block runs, and take it away afterwards."""
    ipython = sys.modules.get("IPython")
    if ipython is None or not hasattr(ipython.get_ipython(), "kernel"):
        yield
        return
    start, done = time.monotonic(), threading.Event()

    def report() -> None:
        from IPython.display import DisplayHandle

        handle = DisplayHandle()  # type: ignore[no-untyped-call]
        show, wait = handle.display, PATIENCE
        while not done.wait(wait):
            seconds = time.monotonic() - start
            show({"text/plain": f"glab is {status()} ({seconds:.0f} s)"}, raw=True)  # type: ignore[no-untyped-call]
            show, wait = handle.update, _PERIOD
        if wait == _PERIOD:
            show({"text/html": "", "text/plain": ""}, raw=True)  # type: ignore[no-untyped-call]

    # The kernel knows from the context which cell a thread's output belongs to.
    thread = threading.Thread(target=contextvars.copy_context().run, args=(report,), daemon=True)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()
