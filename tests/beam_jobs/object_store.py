"""A Beam file system like Cloud Storage, in memory: flat names, no folders, and objects that appear when closed."""

import io

from apache_beam.io.filesystem import FileMetadata, FileSystem

OBJECTS = {}


class _Upload(io.BytesIO):
    def __init__(self, path):
        super().__init__()
        self.path = path

    def close(self):
        if not self.closed:
            OBJECTS[self.path] = self.getvalue()
        super().close()


class ObjectStore(FileSystem):
    @classmethod
    def scheme(cls):
        return "store"

    def has_dirs(self):
        return False

    def _list(self, prefix):
        return [FileMetadata(path, len(content)) for path, content in list(OBJECTS.items()) if path.startswith(prefix)]

    def create(self, path, mime_type=None, compression_type=None):
        return _Upload(path)

    def open(self, path, mime_type=None, compression_type=None):
        return io.BufferedReader(io.BytesIO(OBJECTS[path]))

    def exists(self, path):
        return path in OBJECTS

    def metadata(self, path):
        return FileMetadata(path, len(OBJECTS[path]))

    def delete(self, paths):
        for path in paths:
            del OBJECTS[path]

    def _unsupported(self, *arguments):
        raise NotImplementedError

    join = split = mkdirs = copy = rename = size = last_updated = checksum = _unsupported
