"""A row for each stay of a cohort, from which a report makes Table 1 and says how often each input is missing."""

import numpy as np
import pyarrow as pa

from hetev_core.event_runs import INPUT_PREFIX
from keras_models.run_folder import age_and_sex
from tfrecords_spec.encoding import FIRST_TYPE, Encoded
from tfrecords_spec.ragged import starts
from tfrecords_spec.samples import last_values
from tfrecords_spec.timeline import Timelines
from tfrecords_spec.vocabulary import Vocabulary

_INPUTS = 40


def describe_stays(
    timelines: Timelines, samples: pa.Table, encoded: Encoded, vocabulary: Vocabulary, split: str | None
) -> pa.Table:
    """The rows of STAYS for a block of labelled samples. Where stays are unknown, a patient counts as one."""
    patient, stay = encoded.samples.patient, samples["stay"].fill_null(-1).to_numpy()
    order = np.lexsort((stay, patient))
    opens = starts(patient[order], stay[order])
    last, stay_of = order[np.roll(opens, -1)], opens.cumsum() - 1
    labels = np.array(samples["boolean_value"].to_numpy(), bool)
    at_last = encoded.samples[last]
    columns = {
        "subject_id": timelines.subject_id.take(patient[last]),
        "stay": samples["stay"].take(last),
        "split": pa.repeat(pa.scalar(split, pa.string()), len(last)),
        "site": samples["site"].take(last),
        "samples": np.bincount(stay_of),
        "boolean_value": np.bincount(stay_of, labels[order]) > 0,
        **age_and_sex(at_last.age, at_last.sex),
    }
    numeric = [number for number, known in enumerate(vocabulary.types) if known.scales[0]][:_INPUTS]
    column_of_type = np.full(FIRST_TYPE + len(vocabulary.types), -1)
    column_of_type[np.array(numeric, int) + FIRST_TYPE] = np.arange(len(numeric))
    raw = timelines.value[0, encoded.positions]
    table = last_values(at_last, column_of_type[at_last.events["type"]], raw, len(numeric))
    for number, values in zip(numeric, table.T, strict=True):
        known = vocabulary.types[number]
        name = INPUT_PREFIX + (known.description or known.code)
        columns[f"{name} ({known.code})" if name in columns else name] = pa.array(values, mask=np.isnan(values))
    return pa.table(columns)
