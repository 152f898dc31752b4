"""One writer at a time for a lake on Cloud Storage.

The lock is a small object that names the build which owns the lake. A command renews it while it lives, and a
Dataflow job holds it for as long as it runs. A build that was wrongly taken for dead cannot do harm, as it can no
longer publish: see `publishing.clear_away`.
"""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime

import msgspec

from beam_jobs.cloud import CloudError, storage
from beam_jobs.cloud.jobs import ENDED, Job
from hetev_core.errors import DataError

LOCK = ".manifest.json.lock"
LEASE_SECONDS = 120.0


class Owner(msgspec.Struct, frozen=True):
    build: str = ""
    sections: tuple[str, ...] = ()
    job: Job | None = None
    recipe: str = ""  # equal for commands that would build the same lake


def read_owner(lake: str) -> Owner | None:
    version = storage.read_version(f"{lake}/{LOCK}")
    return _owner(version) if version else None


def acquire(lake: str, owner: Owner, has_published: Callable[[Owner], bool]) -> Owner | None:
    """Takes the lock, unless a live build has it. Returns the dead or finished build that had it, if any."""
    url = f"{lake}/{LOCK}"
    version = storage.read_version(url)
    # A job that has published is over, and someone with no right to ask Dataflow can see that too.
    if version and not (_owner(version).job and has_published(_owner(version))):
        _refuse_if_live(lake, version)
    generation = version.generation if version else storage.ABSENT
    if not storage.write_if_unchanged(url, msgspec.json.encode(owner), generation):
        raise _busy(lake)
    return _owner(version) if version else None


def renew(lake: str, owner: Owner) -> None:
    """Stores `owner` anew, if its build still has the lock."""
    url = f"{lake}/{LOCK}"
    if (version := storage.read_version(url)) and _owner(version).build == owner.build:
        storage.write_if_unchanged(url, msgspec.json.encode(owner), version.generation)


def release(lake: str, build: str) -> None:
    url = f"{lake}/{LOCK}"
    while (version := storage.read_version(url)) and _owner(version).build == build:
        storage.delete([url], version.generation)  # A renewal may come between.


@contextmanager
def renewing(lake: str, owner: Owner) -> Iterator[None]:
    """Shows other commands that this one is alive, until the block ends."""
    stopped = threading.Event()

    def keep_renewing() -> None:
        while not stopped.wait(LEASE_SECONDS / 4):
            with suppress(CloudError):  # The build meets the same fault, and reports it.
                renew(lake, owner)

    renewer = threading.Thread(target=keep_renewing, daemon=True)
    renewer.start()
    try:
        yield
    finally:
        stopped.set()
        renewer.join(LEASE_SECONDS / 4)


def _refuse_if_live(lake: str, version: storage.Version) -> None:
    planned = _owner(version).job
    if job := planned and planned.found():
        if job.state() not in ENDED:
            raise DataError(
                f"A Dataflow job of another command is writing {lake}. Wait for it, cancel it, or choose another "
                f"--lake. The job: {job.link}"
            )
    elif (datetime.now(UTC) - version.written).total_seconds() < LEASE_SECONDS:
        raise _busy(lake)


def _busy(lake: str) -> DataError:
    return DataError(
        f"Another hetev command is writing {lake}. Wait for it, or choose another --lake. "
        f"If it was killed or cut off, repeat this one in {LEASE_SECONDS / 60:g} minutes."
    )


def _owner(version: storage.Version) -> Owner:
    try:
        return msgspec.json.decode(version.content, type=Owner)
    except msgspec.DecodeError:  # such as the empty lock file of a local lake that was copied here
        return Owner()
