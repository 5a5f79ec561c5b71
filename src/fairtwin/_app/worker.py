"""A process that does the long work, so that pages stay quick and a run can be ended at once."""

import os
import pickle
import subprocess
import sys
import threading
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Any

from fairtwin._app.scratch import apart
from fairtwin._app.wording import Problem

Answer = dict[str, Any]
_STOPPED = "The work stopped before it was done, perhaps for lack of memory. Try fewer rows or columns."


class Worker:
    """Runs the functions of `work.tasks`, one at a time. Questions and answers are pickled.

    Each question holds all that its answer needs, so a process that was ended is simply started again.
    """

    def __init__(self, scratch: Path) -> None:
        self.progress = ""
        self._scratch = scratch
        self._queue, self._lock = ThreadPoolExecutor(1), threading.Lock()
        self._round = 0  # Questions asked before a cancellation are not answered after it.
        self._process: subprocess.Popen[bytes] | None = None
        self._running(self._round)

    def ask(self, task: str, *arguments: Any) -> Future[Answer]:
        """The future raises a `Problem` if the task fails."""
        return self._queue.submit(self._answer, self._round, pickle.dumps((task, *arguments)))

    def cancel(self) -> None:
        with self._lock:
            self._round += 1
            process, self._process = self._process, None
        if process:
            process.kill()
            process.wait()

    def _running(self, round: int) -> subprocess.Popen[bytes]:
        with self._lock:
            if round != self._round:
                raise Problem("That was cancelled.")
            if self._process is None or self._process.poll() is not None:
                self._process = subprocess.Popen(
                    [sys.executable, "-P", "-Wignore", "-m", "fairtwin._app.work"],
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    env=os.environ | {"TMPDIR": str(self._scratch)},
                    **apart(),  # Ctrl+C is for the server, which then ends this.
                )
            return self._process

    def _answer(self, round: int, question: bytes) -> Answer:
        self.progress = ""
        process = self._running(round)
        assert process.stdin
        assert process.stdout
        with suppress(OSError, EOFError, pickle.UnpicklingError):
            process.stdin.write(question)
            process.stdin.flush()
            while isinstance(reply := pickle.load(process.stdout), str):
                self.progress = reply
            if isinstance(reply, Problem):
                raise reply
            return reply
        raise Problem(_STOPPED)
