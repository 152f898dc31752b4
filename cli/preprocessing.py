"""`hetev preprocess`: a source's events, its notes, or both."""

import shlex

from beam_jobs.engine.runners import Runner
from beam_jobs.files import is_url, open_lake
from beam_jobs.notes.contents import EVENTS, NOTES, source_contents
from beam_jobs.notes.pipeline import NotesRequest, preprocess_notes
from beam_jobs.pipeline import preprocess
from beam_jobs.plan import Request
from cli.lake_tables import show_built, show_notes
from cli.next_steps import lake_option
from cli.progress import progress_bars
from cli.terminal import say
from hetev_core.errors import DataError


def build_lake(events: Request, notes: NotesRequest, only: str | None, lake: str, runner: Runner) -> None:
    if only not in (None, EVENTS, NOTES):
        raise DataError(f"--only is events or notes, and got {only}.")
    if notes.diagnoses and not notes.icd:
        raise DataError("--diagnoses goes with --icd, such as --icd ami.")
    runner.check(lake, events.source, events.labels, events.splits, notes.diagnoses)
    asked = {
        EVENTS: bool(events.tasks or events.labels or events.splits),
        NOTES: bool(notes.icd or notes.all_categories),
    }
    if only:
        contents: tuple[str, ...] = (only,)
    elif runner.dry_run and is_url(events.source):  # which is not opened
        contents = tuple(name for name in asked if asked[name]) or (EVENTS,)
    else:
        contents = source_contents(events.source, events.settings)
    for name, options in (EVENTS, "--task, --labels and --splits"), (NOTES, "--icd and --all-categories"):
        if asked[name] and name not in contents:
            raise DataError(f"{options} are for {name}, and none are read from {events.source}.")
    with progress_bars():
        if EVENTS in contents:
            preprocess(events, lake, runner)
        if NOTES in contents:
            preprocess_notes(notes, lake, runner)
    if runner.dry_run:
        return
    built = open_lake(lake)
    if NOTES in contents:
        show_notes(built)
    if EVENTS in contents:
        show_built(built)
    else:
        say(f"Next: hetev extract {shlex.quote(lake)} --out cases, or hetev train word2vec{lake_option(lake)}")
