"""A local worker: reads one call from its input, and writes the outcome to its output.

The end of its input means that the sweep has stopped or died, and it then saves its run and exits.
That works alike on every system, and no signal of the terminal's need reach it.
"""

import os
import pickle
import signal
import threading
import time

_SECONDS_TO_SAVE = 60


def _stop_at_end_of(requests: int) -> None:
    os.read(requests, 1)
    signal.raise_signal(signal.SIGTERM)
    time.sleep(_SECONDS_TO_SAVE)
    os._exit(1)


def main() -> None:
    # The two pipes are put aside, so that a plug-in may print, and a library may touch its input.
    requests, replies = os.dup(0), os.dup(1)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    with os.fdopen(requests, "rb", closefd=False) as file:
        try:
            packed = pickle.load(file)
        except (EOFError, pickle.UnpicklingError):
            return
    threading.Thread(target=_stop_at_end_of, args=(requests,), daemon=True).start()

    from ravenstream.errors import InputError, RunError, describe
    from ravenstream.studies.shipping import make_call

    try:
        outcome = make_call(packed)
    except KeyboardInterrupt:
        return
    except Exception as error:
        # Described here, as a traceback does not travel back.
        outcome = (InputError if isinstance(error, InputError) else RunError)(describe(error))
    with os.fdopen(replies, "wb") as file:
        pickle.dump(outcome, file)


if __name__ == "__main__":
    main()
