import time


def wait_until(condition, what="the condition", *, timeout=30, ignoring=()):
    """Return the first true value of `condition()`. Exceptions in `ignoring` count as "not yet"."""
    began = time.monotonic()
    while True:
        try:
            if outcome := condition():
                return outcome
        except ignoring as error:
            outcome = error
        if (waited := time.monotonic() - began) > timeout:
            raise TimeoutError(f"Waited {timeout} s for {what}. Last outcome: {outcome!r}")
        # Asking costs both sides, so a long wait asks less often.
        time.sleep(min(max(0.05, waited / 10), 0.25))
