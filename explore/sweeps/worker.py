"""Single-threaded processes that run a sweep's jobs, so that one that hangs or crashes costs only its own point.

They are plain subprocesses: a script needs no ``__main__`` guard, and Dask's daemonic workers may start them too.
"""

import os
import pickle
import shutil
import subprocess
import sys
import tempfile
import threading
from contextlib import suppress
from pathlib import Path
from queue import SimpleQueue
from typing import IO, Any, cast

import psutil

from .jobs import Job, Outcome, failure, perform

_THREAD_COUNTS = ("NUMBA_NUM_THREADS", "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")


def _kill_tools(pid: int) -> None:
    """Kill the tools that a worker has started."""
    with suppress(psutil.Error):
        for tool in psutil.Process(pid).children(recursive=True):
            with suppress(psutil.Error):
                tool.kill()


class _Worker:
    """One subprocess, which takes pickled jobs on its standard input and keeps the rows between them."""

    def __init__(self) -> None:
        self._scratch = Path(tempfile.mkdtemp(prefix="popgate-sweep-"))
        self._rows: bytes | None = None
        self._lock = threading.Lock()
        settings = {**dict.fromkeys(_THREAD_COUNTS, "1"), "TQDM_DISABLE": "1", "TMPDIR": str(self._scratch)}
        with (self._scratch / "log").open("wb") as log:
            self.process = subprocess.Popen(
                [sys.executable, "-P", "-m", __name__, self._scratch],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                env={**os.environ, **settings},
                start_new_session=True,  # Ctrl-C is for the sweep, and must not look like a failure of the job
            )
        self._requests, self._replies = cast(IO[bytes], self.process.stdin), cast(IO[bytes], self.process.stdout)

    def run(self, job: Job, rows: bytes, timeout: float) -> Outcome:
        expired = threading.Event()

        def expire() -> None:
            expired.set()
            self.kill()

        timer = threading.Timer(min(timeout, threading.TIMEOUT_MAX), expire)
        timer.daemon = True
        timer.start()
        try:
            pickle.dump((job, None if rows == self._rows else rows), self._requests)
            self._requests.flush()
            self._rows = rows
            return pickle.load(self._replies)
        except (EOFError, OSError, ValueError, pickle.UnpicklingError):
            self.kill()
            if expired.is_set():
                return Outcome(status="timed out", reason=f"it took over {timeout:g} s; raise --timeout", limit=timeout)
            return failure(f"its process ended with status {self.process.returncode} ({self._last_log_line()})")
        finally:
            timer.cancel()

    def _last_log_line(self) -> str:
        with suppress(OSError, IndexError):
            return (self._scratch / "log").read_text(encoding="utf-8", errors="replace").strip().splitlines()[-1]
        return "perhaps for lack of memory; try fewer --jobs"

    def kill(self) -> None:
        with self._lock:
            if self.process.poll() is None:
                _kill_tools(self.process.pid)
                self.process.kill()
                self.process.wait()

    def close(self) -> None:
        self.kill()
        for pipe in self._requests, self._replies:
            with suppress(OSError):
                pipe.close()
        shutil.rmtree(self._scratch, ignore_errors=True)


class Workers:
    """As many processes as there are threads calling `run`, each started when first needed and then kept warm."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._idle: list[_Worker] = []
        self._busy: set[_Worker] = set()
        self._stopped = False

    def run(self, job: Job, rows: bytes, timeout: float) -> Outcome:
        """Run a job on pickled `Rows`."""
        with self._lock:
            if self._stopped:
                return failure("the sweep was stopped")
            while self._idle and self._idle[-1].process.poll() is not None:
                self._idle.pop().close()
            worker = self._idle.pop() if self._idle else _Worker()
            self._busy.add(worker)
        try:
            return worker.run(job, rows, timeout)
        finally:
            with self._lock:
                self._busy.remove(worker)
                self._idle.append(worker)

    def stop(self) -> None:
        """Make every call of `run` return at once."""
        with self._lock:
            self._stopped = True
            for worker in self._busy:
                worker.kill()

    def release(self) -> None:
        """End the processes that have no job."""
        with self._lock:
            while self._idle:
                self._idle.pop().close()


def _serve(scratch: str) -> None:
    """Answer jobs until the parent's pipe closes, which it does however the parent ends."""
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)  # nothing that a job or a tool does may touch the pipes
    os.dup2(2, 1)
    waiting: SimpleQueue[Any] = SimpleQueue()

    def listen() -> None:
        try:
            while True:
                waiting.put(pickle.load(requests))
        finally:
            _kill_tools(os.getpid())
            shutil.rmtree(scratch, ignore_errors=True)
            os._exit(1)

    threading.Thread(target=listen, daemon=True).start()
    while True:
        job, pickled = waiting.get()
        if pickled is not None:
            rows = pickle.loads(pickled)
        pickle.dump(perform(job, rows), replies)
        replies.flush()


if __name__ == "__main__":
    _serve(sys.argv[1])
