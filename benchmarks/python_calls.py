"""The documented Python calls, timed in a fresh process, in the folder that bench_commands has filled."""

import json
import time
from collections.abc import Callable
from typing import Any

import pyarrow.compute as pc
import pyarrow.csv as csv
import pyarrow.parquet as pq

from beam_jobs.files import open_lake
from beam_jobs.notes import read_notes
from hetev import load_tagger
from hetev.reporting.bootstrap import Bootstrap
from keras_models import load_run


def main() -> None:
    seconds = {}

    def timed(name: str, call: Callable[..., Any], *arguments: Any) -> Any:
        start = time.perf_counter()
        result = call(*arguments)
        seconds[f"Python: {name}"] = time.perf_counter() - start
        return result

    events = csv.read_csv("events.csv")
    one_stay = events.filter(pc.field("subject_id") == 1)
    for model in "gbt", "helstm":
        run = timed(f"`load_run`, {model}", load_run, f"runs/{model}-labels-0")
        timed(f"first `predict`, {model}", run.predict, events)
        timed(f"next `predict`, {model}", run.predict, events)
        timed(f"next `predict` of one stay, {model}", run.predict, one_stay)
    timed("`patients` of the lake", list, open_lake("lake").patients("labels", ("train", "tuning", "held_out")))
    texts = [note.text for note in timed("`read_notes`", list, read_notes("notes"))]
    for model in "crf", "bilstm-crf":
        timed(f"`tag`, {model}", load_tagger(f"runs/{model}-annotations-0").tag, texts)
    table = pq.read_table("runs/gbt-labels-0/held_out.parquet")
    subjects, _, labels, risks = (column.to_numpy() for column in table.columns[:4])
    timed("`Bootstrap.score`", lambda: Bootstrap(subjects, labels).score([risks]))
    print(json.dumps(seconds))


if __name__ == "__main__":
    main()
