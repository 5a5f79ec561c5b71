"""Answer a `Worker`'s questions until its server is gone."""

import io
import os
import pickle
import sys
import threading
import traceback
from contextlib import redirect_stderr, redirect_stdout
from queue import SimpleQueue
from typing import Any

from fairtwin._app.wording import Problem, in_plain_words
from fairtwin._app.work import tasks
from fairtwin._errors import FairtwinError, FairtwinWarning, diverted

_FAULT = (
    "This is a fault in fairtwin, not in your table. Please report it, with the lines in the window from "
    "which the app was started."
)
_replies = sys.stdout.buffer


def _reply(message: object) -> None:
    _replies.write(pickle.dumps(message))
    _replies.flush()


class _Progress(io.TextIOBase):
    """Passes on the steps that a command announces."""

    def write(self, text: str) -> int:
        if text.strip() and not text.startswith("Note:"):
            _reply(text.strip())
        return len(text)


def _answer(task: str, *arguments: Any) -> dict[str, Any] | Problem:
    heard: list[FairtwinWarning] = []
    try:
        with redirect_stdout(io.StringIO()), redirect_stderr(_Progress()), diverted(heard.append):
            answer = getattr(tasks, task)(*arguments)
        return answer | {"warnings": list(dict.fromkeys(map(in_plain_words, heard)))}
    except FairtwinError as error:
        return Problem.of(error)
    except MemoryError:
        return Problem("There is not enough memory for this table. Use fewer rows or columns.")
    except OSError as error:
        return Problem(f"A temporary file could not be used: {error.strerror}.")
    except Exception:
        traceback.print_exc()
        return Problem(_FAULT)


def _listen(pipe: io.BufferedReader, questions: SimpleQueue[tuple]) -> None:
    try:
        while True:
            questions.put(pickle.load(pipe))
    finally:
        os._exit(0)


if __name__ == "__main__":
    questions: SimpleQueue[tuple] = SimpleQueue()
    # On Windows, loading SciPy waits for any read of standard input to end. So the pipe moves elsewhere.
    pipe = os.fdopen(os.dup(0), "rb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    threading.Thread(target=_listen, args=[pipe, questions], daemon=True).start()
    while True:
        _reply(_answer(*questions.get()))
