"""Loading a tagger's run folder, whatever its model."""

import hashlib
import pkgutil
from pathlib import Path

import msgspec

from cli.text_models import TAGGERS
from clinical_text.errors import TextError
from clinical_text.runs import FORMAT_VERSION, RECORD, Header, TaggerRecord
from clinical_text.tagging.base import Tagger


def tagger_class(model: str) -> type[Tagger]:
    return pkgutil.resolve_name(TAGGERS[model])


def load_tagger(run: Path | str) -> Tagger:
    """>>> load_tagger("runs/crf-corpus-0").tag(["No chest pain."])
    [[Span(start=3, end=13, type='Symptom', assertion=None)]]
    """
    run = Path(run)
    record = read_tagger_record(run)
    # CRFsuite trusts its file, and would crash on a damaged one.
    found = checksums(run)
    for name in record.checksums:
        if found.get(name) != record.checksums[name]:
            raise TextError(f"{run / name} is missing or damaged. Restore it from a copy, or train again.")
    return tagger_class(record.model).restore(run, record.settings)


def read_tagger_record(run: Path) -> TaggerRecord:
    if not (run / RECORD).is_file():
        raise TextError(f"{run} is not a run folder: it has no {RECORD}. Make one with `hetev train crf`.")
    try:
        header = msgspec.json.decode(content := (run / RECORD).read_bytes(), type=Header)
        if header.format_version != FORMAT_VERSION:
            raise TextError(f"{run} has format version {header.format_version}. Upgrade hetev to read it.")
        if header.kind != "tagger":
            raise TextError(f"{run} holds no tagger ({', '.join(TAGGERS)}): its kind is {header.kind!r}.")
        record = msgspec.json.decode(content, type=TaggerRecord)
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise TextError(f"{run / RECORD} is damaged ({error}). Restore it from a copy, or train again.") from None
    if record.model not in TAGGERS:
        raise TextError(f"{run} holds a model that this version of hetev lacks: {record.model!r}.")
    return record


def checksums(folder: Path) -> dict[str, str]:
    files = (file for file in sorted(folder.glob("[!.]*")) if file.is_file())
    return {file.name: hashlib.sha256(file.read_bytes()).hexdigest() for file in files}
