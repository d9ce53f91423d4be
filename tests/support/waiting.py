import time


def wait_until(condition, what="the condition", *, timeout=30, ignoring=()):
    """Return the first true value of `condition()`. Exceptions in `ignoring` count as "not yet"."""
    deadline = time.monotonic() + timeout
    while True:
        try:
            if outcome := condition():
                return outcome
        except ignoring as error:
            outcome = error
        if time.monotonic() > deadline:
            raise TimeoutError(f"Waited {timeout} s for {what}. Last outcome: {outcome!r}")
        time.sleep(0.05)
