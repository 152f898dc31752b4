"""hetev.preprocess: raw records become a lake."""

import logging
import os
from collections.abc import Callable, Mapping, Sequence
from contextlib import nullcontext

from beam_jobs.engine.runners import Runner
from beam_jobs.files import is_url, open_lake
from beam_jobs.notes import check_columns
from beam_jobs.notes.contents import EVENTS, NOTES, source_contents
from beam_jobs.notes.diagnoses import parse_codes
from beam_jobs.notes.pipeline import NotesRequest, notes_section
from beam_jobs.pipeline import events_section
from beam_jobs.plan import Request
from beam_jobs.settings import Settings
from hetev.concept_files import read_concepts
from hetev.task_options import LabelsOption, TaskOption, as_list, chosen_tasks, label_paths
from hetev_core import progress
from hetev_core.errors import DataError
from hetev_core.tables import ColumnOption, Reading, TableOrPath, is_in_memory, table_path
from hetev_core.task_files import potassium_task
from hetev_core.tasks import Task
from tfrecords_spec.lake import Lake
from tfrecords_spec.splits import parse_shares

_LOGGER = logging.getLogger(__name__)


def preprocess(
    source: TableOrPath,
    *,
    lake: str | os.PathLike[str] = "lake",
    task: TaskOption = None,
    labels: LabelsOption = None,
    split: str | Sequence[float] | None = None,
    splits: TableOrPath | None = None,
    concepts: TableOrPath | None = None,
    keep_code: str | Sequence[str] | None = None,
    potassium_item: str | int | Sequence[str | int] | None = None,
    potassium_limits: tuple[float, float] | None = None,
    lab_delay: float = 2,
    culture_delay: float = 72,
    date_delay: float = 24,
    coding_delay: float = 168,
    only: str | None = None,
    icd: str | Sequence[str] | None = None,
    diagnoses: str | os.PathLike[str] | None = None,
    all_categories: bool = False,
    column: ColumnOption = None,
    encoding: str | None = None,
    date_order: str | None = None,
    max_unreadable: float = 1,
    runner: str = "local",
    beam_options: Sequence[str] = (),
    dry_run: bool = False,
    say: Callable[[str], object] = _LOGGER.warning,
) -> Lake | None:
    """Turns raw records into a lake of timelines, labelled samples and tokenized notes.

    Args:
        source: a path to records in any layout that hetev knows, or to notes, or a data frame of events.
        lake: the folder or gs:// path to write. An existing lake's events or notes are replaced.
        task: built-in tasks by name, or task files. By default, the default tasks that the source supports.
        labels: a table of subject_id, prediction_time and boolean_value; or several, as {name: table}.
        split: percentages of patients in train, tuning and held_out, such as "70/10/20".
        splits: a table of subject_id and split.
        concepts: a table of code, concept and unit, which says which of your own codes are shared concepts.
        keep_code: codes to let in although they look as if they gave the outcome away. A final * matches any ending.
        potassium_item: the lab items whose results the task `potassium` predicts.
        potassium_limits: labels that task by this range, and not by the source's flags.
        lab_delay: hours from the draw to the result, for a lab with no store time.
        culture_delay: the same for microbiology.
        date_delay: hours after midnight at which an event with only a date is known.
        coding_delay: hours after discharge at which an admission's billed diagnoses are known.
        only: "events" or "notes", of a source that has both.
        icd: keeps only the notes of admissions with these codes.
        diagnoses: the table of ICD codes, where the source lacks it.
        all_categories: keeps all of MIMIC-III's notes, and not just discharge summaries.
        column: the names of columns by their roles, such as {"subject_id": "MRN"}.
        encoding: of text files that are not UTF-8.
        date_order: "dmy" or "mdy", where dates like 01/02/2024 leave it open.
        max_unreadable: the percentage of a file's rows that may be unreadable.
        runner: "local" or "dataflow".
        beam_options: Beam's own flags, for Dataflow.
        dry_run: only builds and checks the job.
        say: is told of a dry run's result and of a Dataflow job's address.

    Returns:
        The lake, whose `remarks` say what was left out. None after a dry run.

    Example:
        >>> lake = hetev.preprocess(events, labels=labels, lake="lake")
    """
    if only not in (None, EVENTS, NOTES):
        raise DataError(f"--only is events or notes, and got {only}.")
    if diagnoses and not icd:
        raise DataError("--diagnoses goes with --icd, such as --icd ami.")
    diagnoses_path = None if diagnoses is None else os.fspath(diagnoses)
    reading = Reading.of(column=column, encoding=encoding, date_order=date_order, max_unreadable=max_unreadable)
    lake, running = os.fspath(lake), Runner(runner, beam_options, dry_run, say)
    with running.signed_in():
        concept_rows = () if concepts is None else tuple(read_concepts(concepts, reading))
    settings = Settings(
        lab_delay_hours=lab_delay,
        culture_delay_hours=culture_delay,
        date_delay_hours=date_delay,
        coding_delay_hours=coding_delay,
        keep_codes=tuple(as_list(keep_code)),
        split=None if split is None else parse_shares("/".join(map(str, as_list(split)))),
        concepts=concept_rows,
        reading=reading,
    )
    with (
        table_path(source, "events") as path,
        label_paths(labels) as label_sets,
        nullcontext() if splits is None else table_path(splits, "splits") as splits_path,
    ):
        tasks, variants = _tasks(task, label_sets, potassium_item, potassium_limits)
        events = Request(path, tasks, label_sets, splits_path, settings, variants)
        notes = NotesRequest(path, all_categories, parse_codes(as_list(icd)), diagnoses_path, reading)
        if runner != "local" and any(map(is_in_memory, events.paths)):
            raise DataError("Dataflow's workers cannot reach a data frame. Save it as Parquet at a gs:// path.")
        running.check(lake, *events.paths, notes.diagnoses)
        with running.signed_in(), progress.step("Building the lake"):
            contents = _contents(events, notes, only, offline=dry_run and is_url(path))
            sections = []
            if EVENTS in contents:
                sections.append(events_section(events, running))
            if NOTES in contents:
                sections.append(notes_section(notes, running))
            running.run(lake, sections)
            return None if dry_run else open_lake(lake)


def _tasks(
    option: TaskOption, label_sets: Mapping[str, str], items: object, limits: tuple[float, float] | None
) -> tuple[tuple[Task, ...] | None, tuple[Task, ...]]:
    """The `tasks` and `variants` of a Request."""
    tasks = tuple(chosen_tasks(option, label_sets)) if as_list(option) else None
    if not (items or limits):
        return tasks, ()
    potassium = potassium_task([str(item) for item in as_list(items)], limits)
    if tasks is None:
        return None, (potassium,)
    if potassium.name not in [task.name for task in tasks]:
        raise DataError("--potassium-item and --potassium-limits are for the task potassium. Add --task potassium.")
    return tuple(potassium if task.name == potassium.name else task for task in tasks), ()


def _contents(events: Request, notes: NotesRequest, only: str | None, *, offline: bool) -> tuple[str, ...]:
    """Which of events and notes to read. An option for the kind that is not read is refused."""
    asked = {
        EVENTS: bool(
            events.needed_tasks
            or events.splits
            or events.settings.split
            or events.settings.keep_codes
            or events.settings.concepts
        ),
        NOTES: bool(notes.icd or notes.all_categories),
    }
    if only:
        contents: tuple[str, ...] = (only,)
    elif offline:
        contents = tuple(name for name in asked if asked[name]) or (EVENTS,)
    else:
        contents = source_contents(events.source, events.settings, notes.reading)
    options = {
        EVENTS: "--task, --labels, --split, --splits, --keep-code and --concepts",
        NOTES: "--icd and --all-categories",
    }
    for name in asked:
        if asked[name] and name not in contents:
            raise DataError(f"{options[name]} are for {name}, and none are read from {events.source}.")
    if EVENTS not in contents and not offline:
        check_columns(notes.reading, [notes.source])
    return contents
