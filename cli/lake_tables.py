"""A lake's manifest, for people and for scripts."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

import msgspec
from rich import box
from rich.console import Console
from rich.table import Table

from cli.next_steps import lake_option
from tfrecords_spec.event_table import NO_TIME
from tfrecords_spec.lake import Lake
from tfrecords_spec.manifest import Events
from tfrecords_spec.vocabulary import fold

_SHOWN_ROWS = 10
_SHOWN_SOURCES = 20


def as_json(lake: Lake) -> str:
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
    return msgspec.json.format(msgspec.json.encode(manifest | events)).decode()


def show_built(lake: Lake) -> None:
    console, events = plain_console(), lake.events
    _heading(console, lake)
    _samples(console, events)
    _left_out(console, lake)
    option = lake_option(lake.path)
    task = " --task labels" if "labels" in list(events.tasks)[1:] else ""
    console.print(f"Next: hetev inspect{option}, or hetev train helstm{option}{task}", soft_wrap=True)


def show_notes(lake: Lake) -> None:
    if not (notes := lake.manifest.notes):
        return
    console = plain_console()
    sizes = "{notes:,} notes ({addenda:,} addenda), {sentences:,} sentences, {tokens:,} tokens".format(**notes.counts)
    console.print(f"{lake.path}: {sizes}. Fingerprint {notes.fingerprint}.", soft_wrap=True)
    if notes.dropped:
        print_table(console, None, ["Left out", ">Notes"], notes.dropped.items())
    for doc_id, cause in notes.unreadable[:_SHOWN_ROWS]:
        console.print(_printable(f"  Note {doc_id}: {cause}"), style="yellow", soft_wrap=True)
    if len(notes.unreadable) > _SHOWN_ROWS:
        console.print("  `hetev inspect --json` lists more.", style="yellow")


def show_lake(lake: Lake) -> None:
    show_notes(lake)
    if lake.manifest.notes and not lake.manifest.events:
        return
    console, events = plain_console(), lake.events
    _heading(console, lake)
    rows: list[Sequence[object]] = []
    for table in {**events.rows_read, **events.rows_dropped}:
        rules: list[tuple[str, object]] = [*events.rows_dropped.get(table, {}).items()] or [("", "")]
        rows += [(table, events.rows_read.get(table, ""), *rules[0]), *(("", "", *rule) for rule in rules[1:])]
    print_table(console, "Rows read and dropped", ["Table", ">Read", "Rule", ">Dropped"], rows)
    sources = list(events.sources.items())
    rows = [(name, found.types, found.events, "; ".join(found.examples)) for name, found in sources[:_SHOWN_SOURCES]]
    if rest := [found for _, found in sources[_SHOWN_SOURCES:]]:
        rows.append((f"{len(rest)} more", sum(found.types for found in rest), sum(found.events for found in rest), ""))
    print_table(console, "Event types by source", ["Source", ">Types", ">Events", "Commonest"], rows)
    for name, task in events.tasks.items():
        console.print(f"\n{name}: {task.description}{' (retrospective)' if task.retrospective else ''}", style="bold")
        print_table(console, None, ["Cohort", ">Remaining"], [(step.description, step.remaining) for step in task.flow])
    _samples(console, events)
    _left_out(console, lake)


def plain_console() -> Console:
    return Console(markup=False, highlight=False, emoji=False)  # Codes and paths are the user's text.


def _heading(console: Console, lake: Lake) -> None:
    events = lake.events
    total = sum(source.events for source in events.sources.values())
    console.print(
        f"{lake.path}: {total:,} events of {events.patients:,} patients, from {sum(events.rows_read.values()):,} rows "
        f"({events.layout}). Fingerprint {events.fingerprint}.",
        soft_wrap=True,
    )


def _samples(console: Console, events: Events) -> None:
    rows = [
        (
            *(name if number == 0 else "", split, found.patients, found.samples, found.positives),
            *(round(found.events / max(found.samples, 1)), round(found.mean_span_hours)),
        )
        for name, task in events.tasks.items()
        for number, (split, found) in enumerate(task.splits.items())
    ]
    header = ["Task", "Split", ">Patients", ">Samples", ">Positives", ">Mean\nevents", ">Mean\nspan, h"]
    print_table(console, "Samples", header, rows)


def _spelt_alike(lake: Lake) -> list[list[str]]:
    spellings = defaultdict(list)
    for code in lake.table(lake.events.codes)["code"].to_pylist():
        spellings[fold(code)].append(code)
    return [codes for codes in spellings.values() if len(codes) > 1]


def _left_out(console: Console, lake: Lake) -> None:
    events = lake.events
    for name, reason in events.empty_tasks.items():
        console.print(f"No samples for {name}: {reason}.", style="yellow", soft_wrap=True)
    if count := events.rows_dropped.get("events", {}).get(NO_TIME):
        console.print(f"Rows left out for having no time: {count:,}.", style="yellow")
    if (labels := events.tasks.get("labels")) and (count := labels.flow[0].remaining - labels.flow[1].remaining):
        console.print(f"Labels left out, as the source has no records of their patients: {count:,}.", style="yellow")
    if alike := _spelt_alike(lake):
        console.print(
            f"Models take codes that are spelt almost alike as one. Sets of them: {len(alike):,}, such as "
            + " and ".join(map(repr, alike[0]))
            + ". Rename any that mean different things.",
            style="yellow",
            soft_wrap=True,
        )
    if count := sum(rules.get("unreadable", 0) for rules in events.rows_dropped.values()):
        console.print(f"Unreadable rows left out: {count:,}. `hetev inspect --json` lists them.", style="yellow")
        for row in events.unreadable[:_SHOWN_ROWS]:
            console.print(f"  {row.file}, row {row.row}: {row.cause}", soft_wrap=True)


def print_table(console: Console, title: str | None, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """A heading that starts with > is that of a column of numbers."""
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for name in header:
        table.add_column(name.lstrip(">"), justify="right" if name[0] == ">" else "left", overflow="fold")
    for row in rows:
        table.add_row(*(f"{cell:,}" if isinstance(cell, int) else _printable(str(cell)) for cell in row))
    if title:
        console.print(f"\n{title}", style="bold")
    console.print(table)


def _printable(text: str) -> str:
    return "".join(character if character.isprintable() else " " for character in text)
