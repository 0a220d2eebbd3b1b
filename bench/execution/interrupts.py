"""Notices Ctrl-C even when the code that it interrupts catches it, as scikit-learn's MLP does."""

import contextlib
import os
import signal
import threading
from collections.abc import Callable, Iterator
from functools import cache
from typing import Any

_SIGNALS = (signal.SIGINT, signal.SIGTERM)


@contextlib.contextmanager
def interrupts_noticed() -> Iterator[Callable[[], None]]:
    """Yields a function that raises KeyboardInterrupt if there has been one since."""
    noticed: list[int] = []

    def check() -> None:
        if noticed:
            raise KeyboardInterrupt

    def wrapped(handler: Any) -> Callable[[int, Any], None]:
        def notice(number: int, frame: Any) -> None:
            try:
                handler(number, frame)
            except KeyboardInterrupt:
                noticed.append(number)
                raise

        return notice

    with contextlib.ExitStack() as stack:
        for number in _SIGNALS if threading.current_thread() is threading.main_thread() else ():
            if callable(handler := signal.getsignal(number)):
                signal.signal(number, wrapped(handler))
                stack.callback(signal.signal, number, handler)
        if getattr(signal.getsignal(signal.SIGTERM), "__module__", "") == __name__:
            _let_forks_be_terminated()
        yield check
    check()


@cache
def _let_forks_be_terminated() -> None:
    """A pool ends its processes with SIGTERM, and waits for ever if they have inherited our handler for it."""

    def release() -> None:
        signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGTERM])

    def in_child() -> None:
        if getattr(signal.getsignal(signal.SIGTERM), "__module__", "") == __name__:
            signal.signal(signal.SIGTERM, signal.SIG_DFL)
        release()

    if hasattr(os, "register_at_fork"):
        # Held back meanwhile, since Python forgets a signal that arrives just after a fork.
        os.register_at_fork(
            before=lambda: signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTERM]),
            after_in_parent=release,
            after_in_child=in_child,
        )
