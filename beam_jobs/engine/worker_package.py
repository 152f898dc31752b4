"""The wheel that Dataflow's workers install: the pipelines' code, and no more dependencies than they need."""

import base64
import hashlib
import importlib
import zipfile
from importlib.metadata import version
from pathlib import Path

PACKAGES = ("beam_jobs", "clinical_text", "hetev_core", "tfrecords_spec")
PINNED = ("filelock", "google-crc32c", "isal", "msgspec", "pypdf", "python-calamine", "python-docx", "striprtf")
"""Workers get this environment's versions, since these decide what is read and written."""
IN_BEAMS_IMAGE = ("apache-beam[gcp]", "numpy>=2", "protobuf", "pyarrow>=17")


def build_wheel(folder: Path) -> Path:
    """From the installed files, so it needs neither a checkout nor a build tool nor the network."""
    name = f"hetev_worker-{version('hetev')}"
    contents = {}
    for package in PACKAGES:
        root = Path(importlib.import_module(package).__path__[0])
        for file in sorted(root.rglob("*")):
            if file.is_file() and "__pycache__" not in file.parts:
                contents[f"{package}/{file.relative_to(root).as_posix()}"] = file.read_bytes()
    requirements = [*IN_BEAMS_IMAGE, *(f"{needed}=={version(needed)}" for needed in PINNED)]
    metadata = ["Metadata-Version: 2.1", "Name: hetev-worker", f"Version: {version('hetev')}"]
    contents[f"{name}.dist-info/METADATA"] = _lines(*metadata, *(f"Requires-Dist: {line}" for line in requirements))
    contents[f"{name}.dist-info/WHEEL"] = _lines("Wheel-Version: 1.0", "Root-Is-Purelib: true", "Tag: py3-none-any")
    record = [f"{path},sha256={_digest(content)},{len(content)}" for path, content in contents.items()]
    contents[f"{name}.dist-info/RECORD"] = _lines(*record, f"{name}.dist-info/RECORD,,")

    wheel = folder / f"{name}-py3-none-any.whl"
    with zipfile.ZipFile(wheel, "w", zipfile.ZIP_DEFLATED) as archive:
        for path, content in contents.items():
            archive.writestr(path, content)
    return wheel


def _lines(*lines: str) -> bytes:
    return "".join(f"{line}\n" for line in lines).encode()


def _digest(content: bytes) -> str:
    return base64.urlsafe_b64encode(hashlib.sha256(content).digest()).rstrip(b"=").decode()
