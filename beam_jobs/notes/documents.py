"""Files that each hold one note."""

import io
import logging
import zipfile
from collections.abc import Callable
from pathlib import PurePath
from typing import Any

from beam_jobs.files import open_file
from beam_jobs.notes.skipped import Skipped, checked_note, wrong_encoding
from clinical_text.documents import Note
from hetev_core.tables import Reading

MAX_NOTE_BYTES = 64 << 20
_FEWEST_PAGE_WORDS = 20  # A fax's heading or a page number is text, even on a scan.


class _Scan(Exception):
    """A document is, in whole or in part, pictures of its pages."""


class _TooLarge(Exception):
    """A document is over the limit, at least once it is unpacked."""


def _plain_text(content: bytes, reading: Reading) -> str:
    return content.decode(reading.encoding)


def _pdf_text(content: bytes, _: Reading) -> str:
    from pypdf import PdfReader

    logging.getLogger("pypdf").setLevel(logging.CRITICAL)  # Its warnings quote the file.
    texts = []
    for page in PdfReader(io.BytesIO(content)).pages:
        texts.append(page.extract_text())
        if len(texts[-1].split()) < _FEWEST_PAGE_WORDS and _is_pictured(page):
            raise _Scan
    if not any(text.strip() for text in texts):
        raise _Scan
    return "\n".join(texts)


def _is_pictured(page: Any) -> bool:
    """Whether a page has a picture that could fill it at 70 dots an inch. A logo or a signature is smaller."""
    pictures = (found.get_object() for found in page.get("/Resources", {}).get("/XObject", {}).values())
    area = page.mediabox.width * page.mediabox.height
    return any(picture.get("/Width", 0) * picture.get("/Height", 0) >= 0.95 * area for picture in pictures)


def _docx_text(content: bytes, _: Reading) -> str:
    import docx

    with zipfile.ZipFile(io.BytesIO(content)) as packed:
        if sum(part.file_size for part in packed.infolist()) > MAX_NOTE_BYTES:
            raise _TooLarge
    document = docx.Document(io.BytesIO(content))
    text = _word_text(document.element.body)
    if not text.strip() and len(document.inline_shapes):
        raise _Scan
    return text


def _word_text(part: Any) -> str:
    """The library's own `text` leaves out tables, form fields and tracked insertions, where diagnoses often are."""
    tag = str(part.tag).rpartition("}")[2]
    if tag in ("del", "moveFrom", "Fallback"):
        return ""
    if tag == "r" and not part.xpath(".//w:txbxContent"):
        return part.text
    texts = [_word_text(child) for child in part]
    if tag == "tr":
        return "\t".join(text.strip() for text in texts if text) + "\n"
    return "".join(texts) + ("\n" if tag == "p" else "")


def _rtf_text(content: bytes, _: Reading) -> str:
    from striprtf.striprtf import rtf_to_text

    # RTF is ASCII, and names its own code page. It writes a character beyond 16 bits as two halves.
    text = rtf_to_text(content.decode("latin-1"), errors="replace")
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


_READERS: dict[str, Callable[[bytes, Reading], str]] = {
    ".txt": _plain_text,
    ".pdf": _pdf_text,
    ".docx": _docx_text,
    ".rtf": _rtf_text,
}
SUFFIXES = tuple(_READERS)
SCAN = "is a scan, in whole or in part, with no text to read (run OCR on it first)"


def is_document(path: str) -> bool:
    return path.lower().endswith(SUFFIXES)


def is_picture(path: str) -> bool:
    return path.lower().endswith((".tif", ".tiff", ".png", ".jpg", ".jpeg"))


def read_document(path: str, doc_id: str, reading: Reading) -> Note | Skipped:
    suffix = PurePath(path).suffix.lower()
    try:
        with open_file(path) as file:
            content = file.read(MAX_NOTE_BYTES + 1)
    except OSError:
        return Skipped(doc_id, "cannot be opened")
    try:
        if len(content) > MAX_NOTE_BYTES:
            raise _TooLarge
        return checked_note(Note(doc_id, _READERS[suffix](content, reading)))
    except _TooLarge:
        return Skipped(doc_id, f"over {MAX_NOTE_BYTES >> 20} MB")
    except _Scan:
        return Skipped(doc_id, SCAN)
    except (ImportError, MemoryError):
        raise
    except Exception:  # Each library has errors of its own, and they may quote the note.
        if suffix == ".txt":
            return wrong_encoding(doc_id, reading)
        return Skipped(doc_id, f"is damaged, has a password, or is no {suffix} file")
