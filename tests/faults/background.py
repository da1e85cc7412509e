"""Something done over and over in a thread, for as long as a `with` block lasts."""

import threading
from contextlib import contextmanager


@contextmanager
def repeating(action, pause, at_most):
    """If `action` raises, it stops, and the error is raised again when the block ends."""
    done, errors = threading.Event(), []

    def run():
        try:
            for _ in range(at_most):
                action()
                if done.wait(pause):
                    return
        except Exception as error:
            errors.append(error)

    thread = threading.Thread(target=run, daemon=True)
    thread.start()
    try:
        yield
        done.set()
        thread.join()
    finally:
        done.set()
        if errors:  # also if the block failed, since this may be why
            raise errors[0]
