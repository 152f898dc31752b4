"""Reading a file of annotations, which is held whole."""

from pathlib import Path

from isal import igzip

from hetev_core.errors import DataError
from hetev_core.tables import Reading, named_errors

MOST_BYTES = 256 << 20


def read_text(path: Path, reading: Reading) -> str:
    """With its line ends and any byte-order mark as they are, since offsets count them."""
    with named_errors(str(path)), igzip.open(path) if path.suffix == ".gz" else path.open("rb") as file:
        content = file.read(MOST_BYTES + 1)
    if len(content) > MOST_BYTES:
        raise DataError(f"{path} holds over {MOST_BYTES >> 20} MB, which is the limit. Split it into several files.")
    try:
        return content.decode(reading.encoding)
    except UnicodeError:
        raise reading.wrong_encoding(str(path)) from None
