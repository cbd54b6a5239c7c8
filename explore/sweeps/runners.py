"""Where a sweep's jobs run: on this machine's cores, or on a Dask cluster."""

import logging
import pickle
import warnings
from collections.abc import Iterator, Mapping
from concurrent.futures import CancelledError, ThreadPoolExecutor, as_completed
from contextlib import suppress
from typing import Any

from ...construct.support.errors import InputError, extra_advice
from ...construct.support.wording import log
from .jobs import Job, Outcome, Rows, failure
from .store import job_versions, tool_versions
from .worker import Workers

_CONNECT_SECONDS = 10
_POLL_SECONDS = 30


class Local:
    """One process for each of `count` cores."""

    def __init__(self, rows: Rows, timeout: float, count: int) -> None:
        self._rows, self._timeout = pickle.dumps(rows), timeout
        self._workers, self._threads = Workers(), ThreadPoolExecutor(count)

    def run(self, jobs: Mapping[str, Job]) -> Iterator[tuple[str, Outcome]]:
        """Start the jobs in order, and give each one's key and outcome as it ends."""
        keys = {self._threads.submit(self._workers.run, job, self._rows, self._timeout): k for k, job in jobs.items()}
        return ((keys[future], future.result()) for future in as_completed(keys))

    def close(self) -> None:
        self._workers.stop()
        self._threads.shutdown(cancel_futures=True)
        self._workers.release()


_remote_workers = Workers()  # those of a Dask worker


def _remote(job: Job, rows: bytes, timeout: float, expected: Mapping[str, str]) -> Outcome:
    """Other versions could give other results, which the cache would then hold under the wrong name."""
    found = job_versions(job, tool_versions())
    for name, version in expected.items():
        if found[name] != version:
            return failure(f"a worker has {name} {found[name]} and this machine has {version}; install the same")
    return _remote_workers.run(job, rows, timeout)


def _release() -> None:
    _remote_workers.release()


class Cluster:
    """Rows, models and results travel through the scheduler, so the workers need none of this machine's files."""

    def __init__(self, rows: Rows, timeout: float, address: str, versions: Mapping[str, str]) -> None:
        try:
            import distributed
        except ImportError as error:
            raise InputError(f"--scheduler needs Dask; {extra_advice('cluster')}") from error
        try:
            distributed.comm.get_address_host(address)  # a client that is given a malformed one hangs at exit
            self._client = distributed.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError) as error:
            raise InputError(f"cannot reach a Dask scheduler at {address}: {error}") from error
        self._timeout, self._address, self._versions = timeout, address, versions
        with warnings.catch_warnings():
            # Unlike scattered data, a task is held by the scheduler, and so outlives any worker.
            warnings.filterwarnings("ignore", "Sending large graph")
            self._rows = self._client.submit(bytes, pickle.dumps(rows))

    def run(self, jobs: Mapping[str, Job]) -> Iterator[tuple[str, Outcome]]:
        from distributed import wait

        keys = {}
        for place, (key, job) in enumerate(jobs.items()):
            arguments = job, self._rows, self._timeout, job_versions(job, self._versions)
            keys[self._client.submit(_remote, *arguments, pure=False, priority=-place)] = key
        while keys:
            if not self._call(self._client.nthreads):
                log.warning("The scheduler at %s has no workers; waiting for one.", self._address)
            try:
                done = self._call(wait, list(keys), _POLL_SECONDS, "FIRST_COMPLETED").done
            except TimeoutError:
                continue
            for future in done:
                error = self._call(future.exception)
                yield keys.pop(future), failure(error) if error else self._call(future.result)

    def _call(self, function: Any, *arguments: Any) -> Any:
        """Call into Dask, and turn the loss of the scheduler into a one-line error."""
        try:
            with self._client.as_current():
                return function(*arguments)
        except (CancelledError, OSError, RuntimeError) as error:
            if isinstance(error, TimeoutError) and self._client.status == "running":
                raise
            raise InputError(f"lost the scheduler at {self._address}; run the sweep again to resume") from error

    def close(self) -> None:
        dask_log = logging.getLogger("distributed.client")  # it would print a traceback for a scheduler that is gone
        disabled, dask_log.disabled = dask_log.disabled, True
        try:
            if self._client.status == "running":
                with suppress(OSError, RuntimeError):  # an idle process that is left ends with its worker
                    self._client.run(_release, on_error="ignore")
        finally:
            self._client.close()
            dask_log.disabled = disabled
