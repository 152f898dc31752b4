"""A copy of a run that is fit to share."""

import shutil
from pathlib import Path

from msgspec import structs

from hetev_core.errors import DataError
from hetev_core.event_runs import AGE_INPUT, VOCABULARY, read_record
from hetev_core.folders import publishing
from hetev_core.runs import RECORD, read_json, verify, write_json
from keras_models import run_folder
from tfrecords_spec.timeline import SLOTS
from tfrecords_spec.vocabulary import Category, EventType, Vocabulary, fold


def export_run(folder: Path, out: Path, *, min_patients: int, overwrite: bool = False) -> int:
    """Returns how many codes and categories were withheld. The copy treats those as unknown."""
    record = read_record(folder)
    verify(folder, record.checksums)
    if out.resolve() == folder.resolve():
        raise DataError(f"The copy would replace {folder} itself. Choose another --out.")
    vocabulary = read_json(folder / VOCABULARY, Vocabulary)
    # Entries keep their places, which are the rows of the weights.
    types = [
        known if known.patients >= min_patients else EventType(f"withheld {n}", "", 0, [None] * SLOTS)
        for n, known in enumerate(vocabulary.types)
    ]
    categories = [
        category if category.patients >= min_patients else Category(category.type, category.slot, f"withheld {n}", 0)
        for n, category in enumerate(vocabulary.categories)
    ]
    if not any(known.patients for known in types):
        raise DataError(f"No event type of {folder} was seen in {min_patients} patients, so none can be shared.")
    shared = {known.code for known in types if known.patients}
    folded = set(map(fold, shared))
    apart = [code for code in vocabulary.apart if fold(code) in folded]
    copy = structs.replace(
        record,
        main_inputs=[main for main in record.main_inputs if main.code in shared or main.code == AGE_INPUT],
    )
    with publishing(out, RECORD, overwrite=overwrite) as draft:
        for name in record.checksums:
            (draft / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(folder / name, draft / name)
        write_json(draft / VOCABULARY, structs.replace(vocabulary, types=types, categories=categories, apart=apart))
        write_json(draft / RECORD, structs.replace(copy, checksums=run_folder.model_checksums(draft)))
    return sum(not known.patients for known in types) + sum(not category.patients for category in categories)
