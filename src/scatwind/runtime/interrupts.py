"""Ctrl-C: making sure that it stops the work."""

import _thread
import os
import signal
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

INTERRUPTED_STATUS = 128 + signal.SIGINT
ECHO_S = 1.0  # a wrapper such as `timeout` or `uv run` can deliver one Ctrl-C twice
RESEND_S = 0.05


@contextmanager
def handled(number: signal.Signals, handler: Any) -> Iterator[None]:
    """Only the main thread is ever interrupted, and only it may set a handler."""
    with ExitStack() as stack:
        if threading.current_thread() is threading.main_thread():
            stack.callback(signal.signal, number, signal.signal(number, handler))
        yield


@contextmanager
def interruptible(*numbers: signal.Signals) -> Iterator[None]:
    """Any of these signals ends the block with `KeyboardInterrupt`, wherever it lands.

    Python prints and drops an exception in a finaliser or a callback, and Dask has one on every garbage
    collection. An interrupt that is dropped is therefore sent again. Errors of code that was cut off half way
    are not shown. A second Ctrl-C ends the process at once, which leaves no partial product.
    """
    arrived: float | None = None
    show = sys.unraisablehook

    def interrupt(*_: Any) -> None:
        nonlocal arrived
        if arrived is None:
            arrived = time.monotonic()
            raise KeyboardInterrupt
        if time.monotonic() - arrived > ECHO_S:
            os._exit(INTERRUPTED_STATUS)

    def resend() -> None:
        nonlocal arrived
        time.sleep(RESEND_S)
        arrived = None
        if sys.platform == "win32":
            signal.raise_signal(numbers[0])
        else:  # this also wakes the main thread from a wait
            signal.pthread_kill(threading.main_thread().ident or 0, numbers[0])

    def dropped(fault: Any) -> None:
        if arrived is None:
            show(fault)
        elif isinstance(fault.exc_value, KeyboardInterrupt):
            _thread.start_new_thread(resend, ())  # `threading` takes locks that the caller may hold

    with ExitStack() as stack:
        stack.callback(setattr, sys, "unraisablehook", show)
        sys.unraisablehook = dropped
        for number in numbers:
            stack.enter_context(handled(number, interrupt))
        try:
            yield
        finally:
            if arrived is not None:
                raise KeyboardInterrupt from None
