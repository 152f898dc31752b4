"""Reading a file of annotations, which is held whole."""

import gzip
import zlib
from pathlib import Path

from hetev_core.errors import DataError

MOST_BYTES = 256 << 20


def read_text(path: Path) -> str:
    """With its line ends and any byte-order mark as they are, since offsets count them."""
    try:
        with gzip.open(path) if path.suffix == ".gz" else path.open("rb") as file:
            content = file.read(MOST_BYTES + 1)
        if len(content) > MOST_BYTES:
            raise DataError(
                f"{path} holds over {MOST_BYTES >> 20} MB, which is the limit. Split it into several files."
            )
        return content.decode()
    except UnicodeDecodeError:
        raise DataError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    except (EOFError, gzip.BadGzipFile, zlib.error):
        raise DataError(f"{path} is damaged, cut short or not gzip. Copy it again.") from None
