"""Cloud Storage, through Google's client. Beam's own has neither preconditions nor requester-pays buckets."""

import gzip
import os
import re
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from fnmatch import fnmatchcase
from functools import cache, lru_cache, partial
from typing import Any, BinaryIO, TypeVar, cast

from google.api_core import exceptions
from google.cloud.storage import Bucket, Client

from beam_jobs.cloud import Access, CloudError, current_access
from beam_jobs.cloud.calls import credentials, explained, patiently, reason
from beam_jobs.cloud.ranges import RangeReader
from hetev_core.errors import DataError

Result = TypeVar("Result")

ABSENT = 0
"""The generation of an object that does not exist."""

_HEAD_BYTES = 1 << 20
_requester_pays: set[str] = set()  # buckets


@dataclass(frozen=True)
class Listed:
    size: int
    generation: int  # changes whenever the object is written


@dataclass(frozen=True)
class Version:
    """A small object as it was at one moment."""

    content: bytes
    generation: int
    written: datetime


def open_object(url: str, access: Access | None = None) -> BinaryIO:
    """Reads the object as it is now, and downloads little more than is asked for."""
    access = access or current_access()
    if (blob := _described(url, access)) is None:
        raise FileNotFoundError(f"There is no file {url}")

    def fetch(start: int, end: int) -> bytes:
        download = _download_head if end <= _HEAD_BYTES and start == 0 else _download
        content = download(url, blob.generation, start, end, access)
        if content is None:
            raise CloudError(f"{url} was replaced or removed while it was being read. Repeat the command.")
        return content

    file = cast(BinaryIO, RangeReader(blob.size, fetch))
    packed_by_upload = blob.content_encoding == "gzip" and not url.lower().endswith(".gz")
    return cast(BinaryIO, gzip.open(file)) if packed_by_upload else file


def read_version(url: str) -> Version | None:
    """None where there is no such object."""
    access = current_access()
    while blob := _described(url, access):
        content = _download(url, blob.generation, 0, blob.size, access) if blob.size else b""
        if content is not None:
            return Version(content, blob.generation, blob.updated)
    return None


def write(url: str, content: bytes) -> None:
    _upload(url, content, None)


def write_if_unchanged(url: str, content: bytes, generation: int) -> int | None:
    """Writes the object if it still has that generation. Returns its new one, or None if someone else has written."""
    if (written := _upload(url, content, generation)) is not None:
        return written
    found = read_version(url)  # When an answer is lost, the repeated request fails on our own write.
    return found.generation if found and found.content == content else None


def delete(urls: Iterable[str], generation: int | None = None) -> None:
    """Objects that are gone already, or do not have the `generation`, are passed over."""

    def delete_one(bucket: Bucket, name: str) -> None:
        with suppress(exceptions.NotFound, exceptions.PreconditionFailed):
            bucket.delete_blob(name, if_generation_match=generation, **patiently())

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda url: _call(url, delete_one), urls))


def list_objects(url: str) -> dict[str, Listed]:
    """The objects that a URL names: the object itself, all below a folder or a bucket, or a pattern's matches."""
    url = url.rstrip("/")

    def find(bucket: Bucket, name: str) -> list[Any]:
        start = re.split(r"[*?\[]", name)[0]
        if start != name:
            return [blob for blob in bucket.list_blobs(prefix=start, **patiently()) if _matches(blob.name, name)]
        below = list(bucket.list_blobs(prefix=name and f"{name}/", **patiently()))
        if below or not name:
            return below
        blob = bucket.get_blob(name, **patiently())
        return [blob] if blob else []

    root = f"gs://{_split(url)[0]}"
    blobs = [blob for blob in _call(url, find) if not blob.name.endswith("/")]  # The console stores folders as objects.
    return {f"{root}/{blob.name}": Listed(blob.size, blob.generation) for blob in blobs}


def entries(url: str) -> set[str]:
    """The names of the objects and folders directly in a folder."""

    def find(bucket: Bucket, name: str) -> set[str]:
        prefix = name and f"{name}/"
        listing = bucket.list_blobs(prefix=prefix, delimiter="/", **patiently())
        paths = [blob.name for blob in listing] + list(listing.prefixes)
        return {path.removeprefix(prefix).rstrip("/") for path in paths} - {""}

    return _call(url.rstrip("/"), find)


def _matches(name: str, pattern: str) -> bool:
    """As in a shell, * stops at a slash. What lies below a matching folder matches too."""
    parts, wanted = name.split("/"), pattern.split("/")
    pairs = zip(parts, wanted, strict=False)
    return len(parts) >= len(wanted) and all(part == want or fnmatchcase(part, want) for part, want in pairs)


def _described(url: str, access: Access) -> Any:
    return _call(url, lambda bucket, name: bucket.get_blob(name, **patiently()) if name else None, access)


def _download(url: str, generation: int, start: int, end: int, access: Access) -> bytes | None:
    """None if that generation is gone."""

    def download(bucket: Bucket, name: str) -> bytes | None:
        blob = bucket.blob(name, generation=generation)
        with suppress(exceptions.NotFound):
            return blob.download_as_bytes(start=start, end=end - 1, raw_download=True, checksum=None, **patiently())
        return None

    return _call(url, download, access)


# A table is opened several times for its header before it is read.
_download_head = lru_cache(maxsize=32)(_download)


def _upload(url: str, content: bytes, generation: int | None) -> int | None:
    def upload(bucket: Bucket, name: str) -> int | None:
        blob = bucket.blob(name)
        with suppress(exceptions.PreconditionFailed):
            blob.upload_from_string(content, "application/octet-stream", if_generation_match=generation, **patiently())
            return blob.generation
        return None

    return _call(url, upload)


def _call(url: str, operation: Callable[[Bucket, str], Result], access: Access | None = None) -> Result:
    """Calls `operation` with the bucket and the object's name. A project is billed only where the bucket demands it."""
    access = access or current_access()
    bucket_name, name = _split(url)
    with explained(url, access):
        bucket = partial(_client(access, os.getpid()).bucket, bucket_name)
        if bucket_name not in _requester_pays:
            try:
                return operation(bucket(), name)
            except exceptions.BadRequest as error:
                if "requester pays" not in reason(error).lower():
                    raise
                _requester_pays.add(bucket_name)
        if not (payer := access.project or os.environ.get("GOOGLE_CLOUD_PROJECT")):
            raise CloudError(
                f"gs://{bucket_name} is a requester-pays bucket, so a project of yours must pay for reading it. "
                "Set GOOGLE_CLOUD_PROJECT to that project, or add `-- --project PROJECT` to `hetev preprocess`."
            )
        return operation(bucket(user_project=payer), name)


@cache
def _client(access: Access, process: int) -> Client:
    """One for each process, since a forked one must not share its parent's connections."""
    return Client(project=None, credentials=credentials(access))


def _split(url: str) -> tuple[str, str]:
    if not (found := re.fullmatch(r"gs://([a-z0-9](?:[\w.-]*[a-z0-9])?)(?:/(.*))?", url, re.S)):
        raise DataError(f"{url} is not a path that hetev can open. Use a local path or gs://bucket/path.")
    return found[1], found[2] or ""
