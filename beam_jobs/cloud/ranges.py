"""A file whose bytes are fetched by range, with few requests and little waste."""

import io
from collections.abc import Callable

LEAST_BYTES = 64 << 10
MOST_AHEAD_BYTES = 16 << 20


class RangeReader(io.BufferedIOBase):
    """`fetch(start, end)` returns those bytes of a file of `size` bytes.

    Reading straight through fetches ever further ahead, so a header costs little and a whole file few requests.
    A reader that jumps about, as Parquet's does between columns, gets only what it asks for.
    """

    def __init__(self, size: int, fetch: Callable[[int, int], bytes]) -> None:
        self._size, self._fetch = size, fetch
        self._position = 0
        self._held, self._held_start = b"", 0
        self._has_jumped = False

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def tell(self) -> int:
        return self._position

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        position = offset + {io.SEEK_SET: 0, io.SEEK_CUR: self._position, io.SEEK_END: self._size}[whence]
        if position < 0:
            raise OSError("A position before the start of the file")
        self._has_jumped |= not 0 <= position - self._held_start <= len(self._held)
        self._position = position
        return position

    def read(self, size: int | None = -1) -> bytes:
        end = self._size if size is None or size < 0 else min(self._position + size, self._size)
        content = self._take(end)
        if self._position < end:
            ahead = LEAST_BYTES if self._has_jumped else min(max(self._position, LEAST_BYTES), MOST_AHEAD_BYTES)
            self._held = self._fetch(self._position, min(max(end, self._position + ahead), self._size))
            self._held_start = self._position
            content += self._take(end)
        return content

    def read1(self, size: int = -1) -> bytes:
        return self.read(size)

    def _take(self, end: int) -> bytes:
        """Moves towards `end` as far as the bytes at hand go."""
        if self._position < self._held_start:
            return b""
        content = self._held[self._position - self._held_start : end - self._held_start]
        self._position += len(content)
        return content
