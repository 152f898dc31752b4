"""A lake's manifest, for people and for scripts."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import msgspec

from cli.next_steps import lake_option
from cli.terminal import print_table, say
from tfrecords_spec.event_table import NO_TIME
from tfrecords_spec.lake import Lake
from tfrecords_spec.vocabulary import fold

_SHOWN_ROWS = 10
_SHOWN_SOURCES = 20


def for_scripts(lake: Lake) -> dict[str, object]:
    manifest = msgspec.to_builtins(lake.manifest)
    events = manifest.pop("events", None) or {"tasks": {}}
    tasks = events.pop("tasks")
    events |= {
        "shards": len(events.get("shards", ())),
        "tasks": {name: task.pop("splits") for name, task in tasks.items()},
        "cohorts": tasks,
    }
    events.pop("codes", None)
    if manifest["notes"]:
        manifest["notes"]["shards"] = len(manifest["notes"]["shards"])
    return manifest | events


def show_built(lake: Lake) -> None:
    _show_heading(lake)
    _show_samples(lake)
    option, task = lake_option(lake.path), " --task labels" if "labels" in list(lake.events.tasks)[1:] else ""
    say(f"Next: hetev inspect{option}, or hetev train helstm{option}{task}")


def show_notes(lake: Lake) -> None:
    if not (notes := lake.manifest.notes):
        return
    sizes = "{notes:,} notes ({addenda:,} addenda), {sentences:,} sentences, {tokens:,} tokens".format(**notes.counts)
    say(f"{lake.path}: {sizes}. Fingerprint {notes.fingerprint}.")
    if notes.dropped:
        print_table(None, ["Left out", ">Notes"], notes.dropped.items())
    for doc_id, cause in notes.unreadable[:_SHOWN_ROWS]:
        say(f"  Note {doc_id}: {cause}", warning=True)
    if len(notes.unreadable) > _SHOWN_ROWS:
        say("  `hetev inspect --json` lists more.", warning=True)


def show_lake(lake: Lake) -> None:
    show_notes(lake)
    if lake.manifest.notes and not lake.manifest.events:
        return
    _show_heading(lake)
    events, rows = lake.events, list[Sequence[object]]()
    for table in {**events.rows_read, **events.rows_dropped}:
        rules: list[tuple[str, object]] = [*events.rows_dropped.get(table, {}).items()] or [("", "")]
        rows += [(table, events.rows_read.get(table, ""), *rules[0]), *(("", "", *rule) for rule in rules[1:])]
    print_table("Rows read and dropped", ["Table", ">Read", "Rule", ">Dropped"], rows)
    sources = list(events.sources.items())
    rows = [(name, found.types, found.events, "; ".join(found.examples)) for name, found in sources[:_SHOWN_SOURCES]]
    if rest := [found for _, found in sources[_SHOWN_SOURCES:]]:
        rows.append((f"{len(rest)} more", sum(found.types for found in rest), sum(found.events for found in rest), ""))
    print_table("Event types by source", ["Source", ">Types", ">Events", "Commonest"], rows)
    for name, task in events.tasks.items():
        title = f"{name}: {task.description}{' (retrospective)' if task.retrospective else ''}"
        print_table(title, ["Cohort", ">Remaining"], [(step.description, step.remaining) for step in task.flow])
    _show_samples(lake)


def _show_heading(lake: Lake) -> None:
    events = lake.events
    total = sum(source.events for source in events.sources.values())
    say(
        f"{lake.path}: {total:,} events of {events.patients:,} patients, from {sum(events.rows_read.values()):,} rows "
        f"({events.layout}). Fingerprint {events.fingerprint}."
    )


def _show_samples(lake: Lake) -> None:
    rows = [
        (
            *(name if number == 0 else "", split, found.patients, found.samples, found.positives),
            *(round(found.events / max(found.samples, 1)), round(found.mean_span_hours)),
        )
        for name, task in lake.events.tasks.items()
        for number, (split, found) in enumerate(task.splits.items())
    ]
    header = ["Task", "Split", ">Patients", ">Samples", ">Positives", ">Mean\nevents", ">Mean\nspan, h"]
    print_table("Samples", header, rows)
    for line in _warnings(lake):
        say(line, warning=True)


def _warnings(lake: Lake) -> Iterator[str]:
    events, spellings = lake.events, defaultdict(list)
    yield from (f"No samples for {name}: {reason}." for name, reason in events.empty_tasks.items())
    if count := events.rows_dropped.get("events", {}).get(NO_TIME):
        yield f"Rows left out for having no time: {count:,}."
    if (labels := events.tasks.get("labels")) and (count := labels.flow[0].remaining - labels.flow[1].remaining):
        yield f"Labels left out, as the source has no records of their patients: {count:,}."
    for code in lake.table(events.codes)["code"].to_pylist():
        spellings[fold(code)].append(code)
    if alike := [codes for codes in spellings.values() if len(codes) > 1]:
        yield (
            f"Models take codes that are spelt almost alike as one, such as {' and '.join(map(repr, alike[0]))}. "
            f"Such sets: {len(alike):,}. Rename any that mean different things."
        )
    if count := sum(rules.get("unreadable", 0) for rules in events.rows_dropped.values()):
        yield f"Unreadable rows left out: {count:,}. `hetev inspect --json` lists them."
        yield from (f"  {row.file}, row {row.row}: {row.cause}" for row in events.unreadable[:_SHOWN_ROWS])
