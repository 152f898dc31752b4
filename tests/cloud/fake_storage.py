# mypy: ignore-errors
"""As much of Cloud Storage's JSON API as hetev and Beam use, with generations and requester-pays buckets."""

import base64
import json
import re
from dataclasses import dataclass, field
from datetime import UTC, datetime
from itertools import count

import google_crc32c

from tests.cloud.server import Answer, refusal

_PAGE = 1000


@dataclass
class Stored:
    content: bytes
    generation: int
    crc32c: str
    encoding: str | None = None
    updated: datetime = field(default_factory=lambda: datetime.now(UTC))


class FakeStorage:
    def __init__(self, server, buckets):
        self.url, self.objects = server.url, {bucket: {} for bucket in buckets}
        self.requester_pays, self._generations, self._uploads = set(), count(1), []
        for pattern, function in {
            r"GET /storage/v1/b/([^/]+)": lambda request, bucket: Answer({"name": bucket}),
            r"GET /storage/v1/b/([^/]+)/o": self._list,
            r"GET /storage/v1/b/([^/]+)/o/(.+)": self._describe,
            r"DELETE /storage/v1/b/([^/]+)/o/(.+)": self._delete,
            r"GET /download/storage/v1/b/([^/]+)/o/(.+)": self._download,
            r"POST /upload/storage/v1/b/([^/]+)/o": self._upload,
        }.items():
            server.route(pattern, self._in_bucket(function))
        server.route(r"PUT /upload/session/(\d+)", self._continue_upload)

    def put(self, url, content, encoding=None):
        bucket, name = url.removeprefix("gs://").split("/", 1)
        checksum = base64.b64encode(google_crc32c.Checksum(content).digest()).decode()
        self.objects[bucket][name] = Stored(content, next(self._generations), checksum, encoding)

    def put_folder(self, url, folder):
        for path in folder.rglob("*"):
            if path.is_file():
                self.put(f"{url}/{path.relative_to(folder)}", path.read_bytes())

    def contents(self, url):
        """Of the objects below a URL, by the rest of their names."""
        bucket, _, folder = url.removeprefix("gs://").partition("/")
        prefix, stored = folder and f"{folder}/", dict(self.objects[bucket])
        return {name.removeprefix(prefix): stored[name].content for name in stored if name.startswith(prefix)}

    def _in_bucket(self, function):
        def checked(request, bucket, *rest):
            if bucket not in self.objects:
                return refusal(404, "The specified bucket does not exist.")
            if bucket in self.requester_pays and "userProject" not in request.query:
                return refusal(400, "Bucket is a requester pays bucket but no user project provided.")
            return function(request, bucket, *rest)

        return checked

    def _resource(self, bucket, name):
        stored = self.objects[bucket][name]
        return {
            "bucket": bucket,
            "name": name,
            "size": str(len(stored.content)),
            "generation": str(stored.generation),
            "crc32c": stored.crc32c,
            "contentEncoding": stored.encoding,
            "updated": stored.updated.strftime("%Y-%m-%dT%H:%M:%S.%fZ"),
        }

    def _list(self, request, bucket):
        prefix, first = request.query.get("prefix", ""), int(request.query.get("pageToken", 0))
        names = sorted(name for name in self.objects[bucket] if name.startswith(prefix))
        folders = set()
        if "delimiter" in request.query:
            folders = {name[: name.index("/", len(prefix)) + 1] for name in names if "/" in name[len(prefix) :]}
            names = [name for name in names if "/" not in name[len(prefix) :]]
        page = {"items": [self._resource(bucket, name) for name in names[first : first + _PAGE]]}
        more = {"nextPageToken": str(first + _PAGE)} if first + _PAGE < len(names) else {}
        return Answer(page | more | {"prefixes": sorted(folders)})

    def _describe(self, request, bucket, name):
        return Answer(self._resource(bucket, name)) if name in self.objects[bucket] else refusal(404)

    def _delete(self, request, bucket, name):
        if name not in self.objects[bucket]:
            return refusal(404)
        if self._has_changed(request.query, bucket, name):
            return refusal(412)
        del self.objects[bucket][name]
        return Answer(status=204)

    def _download(self, request, bucket, name):
        stored = self.objects[bucket].get(name)
        if not stored or int(request.query.get("generation", stored.generation)) != stored.generation:
            return refusal(404)
        first, last = map(int, re.fullmatch(r"bytes=(\d+)-(\d+)", request.headers["Range"]).groups())
        content = stored.content[first : last + 1]
        request.sent = len(content)
        return Answer(content, 206, {"Content-Range": f"bytes {first}-{last}/{len(stored.content)}"})

    def _upload(self, request, bucket):
        if request.query["uploadType"] == "resumable":
            self._uploads.append((request.query, bucket, json.loads(request.body)["name"], []))
            return Answer(headers={"Location": f"{self.url}/upload/session/{len(self._uploads) - 1}"})
        boundary = request.body[: request.body.index(b"\r\n")]
        description, content = (part.split(b"\r\n\r\n", 1)[1][:-2] for part in request.body.split(boundary)[1:3])
        return self._create(request.query, bucket, json.loads(description)["name"], content)

    def _continue_upload(self, request, number):
        query, bucket, name, chunks = self._uploads[int(number)]
        chunks.append(request.body)
        size = sum(map(len, chunks))
        if not request.headers["Content-Range"].endswith(f"/{size}"):
            return Answer(status=308, headers={"Range": f"bytes=0-{size - 1}"})
        content = b"".join(chunks)
        chunks.clear()
        return self._create(query, bucket, name, content)

    def _create(self, query, bucket, name, content):
        if self._has_changed(query, bucket, name):
            return refusal(412)
        self.put(f"gs://{bucket}/{name}", content)
        return Answer(self._resource(bucket, name))

    def _has_changed(self, query, bucket, name):
        generation = self.objects[bucket][name].generation if name in self.objects[bucket] else 0
        return int(query.get("ifGenerationMatch", generation)) != generation
