"""A lake's manifest, for people."""

import shlex
from collections.abc import Collection, Sequence

from cli.next_steps import lake_option
from cli.terminal import print_table, say
from hetev.inspection import Inspection
from tfrecords_spec.lake import Lake

_SHOWN_NOTES = 10
_SHOWN_SOURCES = 20


def show_built(lake: Lake) -> None:
    """After `preprocess`."""
    _show_notes(lake)
    option = lake_option(lake.path)
    if not lake.manifest.events:
        say(f"Next: hetev extract {shlex.quote(lake.path)} --out cases, or hetev train word2vec{option}")
        return
    _show_heading(lake)
    _show_understanding(lake)
    _show_samples(lake)
    say(f"Next: hetev inspect{option}, or hetev train helstm{option}")


def show_labelled(lake: Lake, added: Collection[str]) -> None:
    """After `label`."""
    _show_cohorts(lake, added)
    _show_samples(lake)
    default = next(iter(lake.events.tasks))
    say(f"Next: hetev train helstm{lake_option(lake.path)} --task {default}")


def show_lake(lake: Lake) -> None:
    """For `inspect`."""
    _show_notes(lake)
    if lake.manifest.notes and not lake.manifest.events:
        return
    _show_heading(lake)
    _show_understanding(lake)
    _show_rows(lake)
    _show_sources(lake)
    _show_cohorts(lake, lake.events.tasks)
    _show_samples(lake)


def _show_notes(lake: Lake) -> None:
    notes = lake.manifest.notes
    if not notes:
        return
    sizes = "{notes:,} notes ({addenda:,} addenda), {sentences:,} sentences, {tokens:,} tokens".format(**notes.counts)
    say(f"{lake.path}: {sizes}. Fingerprint {notes.fingerprint}.")
    if notes.dropped:
        print_table(None, ["Left out", ">Notes"], notes.dropped.items())
    for doc_id, cause in notes.unreadable[:_SHOWN_NOTES]:
        say(f"  Note {doc_id}: {cause}", warning=True)
    if len(notes.unreadable) > _SHOWN_NOTES:
        say("  `hetev inspect --json` lists more.", warning=True)


def _show_heading(lake: Lake) -> None:
    events = lake.events
    total = sum(source.events for source in events.sources.values())
    say(
        f"{lake.path}: {total:,} events of {events.patients:,} patients, from {sum(events.rows_read.values()):,} rows "
        f"({events.layout}). Fingerprint {events.fingerprint}."
    )


def _show_understanding(lake: Lake) -> None:
    rows = [("" if column else table, column, meaning) for table, column, meaning in lake.events.understanding]
    if rows:
        print_table("How the tables were read", ["Table", "Column", "Read as"], rows)


def _show_rows(lake: Lake) -> None:
    rows, last_table = [], None
    for row in Inspection(lake).rows.to_pylist():
        cells = ["" if cell is None else cell for cell in row.values()]
        rows.append(["", "", *cells[2:]] if row["table"] == last_table else cells)
        last_table = row["table"]
    print_table("Rows read and dropped", ["Table", ">Read", "Rule", ">Dropped"], rows)


def _show_sources(lake: Lake) -> None:
    sources = list(lake.events.sources.items())
    rows: list[Sequence[object]] = [
        (name, found.types, found.events, "; ".join(found.examples)) for name, found in sources[:_SHOWN_SOURCES]
    ]
    if rest := [found for _, found in sources[_SHOWN_SOURCES:]]:
        rows.append((f"{len(rest)} more", sum(found.types for found in rest), sum(found.events for found in rest), ""))
    print_table("Event types by source", ["Source", ">Types", ">Events", "Commonest"], rows)


def _show_cohorts(lake: Lake, names: Collection[str]) -> None:
    for name in names:
        task = lake.events.tasks[name]
        title = f"{name}: {task.description}{' (retrospective)' if task.retrospective else ''}"
        print_table(title, ["Cohort", ">Remaining"], [(step.description, step.remaining) for step in task.flow])
        for caution in task.cautions:
            say(caution, warning=True)


def _show_samples(lake: Lake) -> None:
    rows, last_task = [], None
    for row in Inspection(lake).samples.to_pylist():
        task, *counts, events, hours = row.values()
        rows.append(["" if task == last_task else task, *counts, round(events), round(hours)])
        last_task = task
    header = ["Task", "Split", ">Patients", ">Samples", ">Positives", ">Mean\nevents", ">Mean\nspan, h"]
    print_table("Samples", header, rows)
    for remark in lake.remarks:
        for line in remark.splitlines():
            say(line, warning=True)
