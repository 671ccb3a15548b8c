"""Waiting for conditions."""

import time
from collections.abc import Callable

PATIENCE_SECONDS = 60


def wait_until(what: str, condition: Callable[[], object]) -> None:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError(f"gave up waiting for {what}")
        time.sleep(0.1)


def await_next_second() -> None:
    """Forges give times in whole seconds, so this puts what follows after all that came before."""
    now = int(time.time())
    wait_until("the next second", lambda: int(time.time()) > now)
