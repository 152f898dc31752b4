"""Google Cloud Storage and Dataflow. This module is quick to import; the others load Google's clients."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from hetev_core.errors import DataError


class CloudError(DataError):
    """Google Cloud refused or failed. It says nothing about the data, so a reader must never pass over it."""


class Unreachable(CloudError):
    """A service gave no usable answer, however often it was asked."""


@dataclass(frozen=True)
class Access:
    """How hetev calls Google Cloud. By default, as the signed-in user."""

    impersonate: str | None = None  # a service account, or a chain of them with commas between
    project: str | None = None  # pays for requester-pays buckets
    dataflow_endpoint: str | None = None


_access = Access()  # One for the process, since the threads that read a table must share it.


def current_access() -> Access:
    return _access


def set_access(access: Access) -> None:
    global _access
    _access = access


@contextmanager
def using(access: Access) -> Iterator[None]:
    """All calls to Google Cloud in the block are made with `access`."""
    earlier = current_access()
    set_access(access)
    try:
        yield
    finally:
        set_access(earlier)
