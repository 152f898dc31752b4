"""What a lake's manifest has to say to the person who built it."""

from collections.abc import Iterator
from itertools import pairwise

from tfrecords_spec import leaks
from tfrecords_spec.event_table import NO_TIME
from tfrecords_spec.manifest import Events

UNREADABLE = "unreadable"
_LISTED_ROWS = 10


def event_remarks(events: Events) -> Iterator[str]:
    if events.missing_tables:
        yield f"Tables that were not found, and so not read: {', '.join(events.missing_tables)}."
    if unused := events.unused_concept_codes:
        yield f"Codes of the --concepts file that the source lacks: {len(unused):,}, such as {unused[0]!r}."
    for name, reason in events.empty_tasks.items():
        yield f"No samples for {name}: {reason}."
    own_table = events.rows_dropped.get("events", {})
    if count := own_table.get(NO_TIME):
        yield f"Rows left out for having no time: {count:,}."
    for rule in leaks.RULES:
        if count := own_table.get(rule):
            yield f"Rows left out as giving the outcome away ({rule}): {count:,}. --keep-code lets a code in."
    for name, task in events.tasks.items():
        positives = sum(split.positives for split in task.splits.values())
        if positives in (0, sum(split.samples for split in task.splits.values())):
            yield f"All samples of {name} are {'positive' if positives else 'negative'}, so nothing can be learned."
        for before, step in pairwise(task.flow if task.definition is None else []):
            if count := before.remaining - step.remaining:
                yield f"Labels left out of {name} at the step '{step.description}': {count:,}."
    if count := sum(rules.get(UNREADABLE, 0) for rules in events.rows_dropped.values()):
        listed = "".join(f"\n  {row.file}, row {row.row}: {row.cause}" for row in events.unreadable[:_LISTED_ROWS])
        yield f"Unreadable rows left out: {count:,}. `hetev inspect --json` lists them.{listed}"
