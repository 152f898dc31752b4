"""The pages that `hetev report` and `hetev explain` write."""

from pathlib import Path

from hetev.reporting.pages import SIGNATURE
from hetev_core.errors import DataError
from hetev_core.folders import replacing


def check_page_path(path: Path) -> None:
    """A page replaces an earlier page, and nothing else."""
    if path.is_file():
        with path.open("rb") as file:
            start = file.read(1000)
        if not start or SIGNATURE.encode() in start:
            return
    if path.exists():
        raise DataError(f"{path} exists and is not a page that hetev wrote, so it is left alone. Choose another --out.")


def write_page(path: Path, html: str) -> None:
    check_page_path(path)
    with replacing(path) as draft:
        draft.write_bytes(html.encode())
