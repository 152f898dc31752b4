"""hetev preprocess"""

from typing import Annotated, Any

import typer


def _option(help_text: str, panel: str | None = None, **more: Any) -> Any:
    return typer.Option(help=help_text, rich_help_panel=panel, **more)


_KNOWN, _NOTES, _READING, _RUNNING = "When records become known", "Notes", "Reading", "Running"


def command(
    source: Annotated[str, typer.Argument(help="MIMIC, MEDS, PhysioNet 2012, a table of events, or notes.")],
    beam_options: Annotated[
        list[str] | None, typer.Argument(metavar="-- BEAM OPTIONS", help="For Dataflow.", show_default=False)
    ] = None,
    lake: Annotated[str, _option("The folder or gs:// path to write.")] = "lake",
    task: Annotated[list[str] | None, _option("death, mortality-48h or potassium. Default: all that fit.")] = None,
    labels: Annotated[str | None, _option("A table of subject_id, prediction_time and boolean_value.")] = None,
    split: Annotated[str | None, _option("Percentages of train, tuning and held_out.", show_default="70/10/20")] = None,
    splits: Annotated[str | None, _option("A table of subject_id and split.")] = None,
    potassium_item: Annotated[list[str] | None, _option("A lab itemid to predict.", show_default="50971")] = None,
    potassium_limits: Annotated[tuple[float, float] | None, _option("Label by this range, not by flags.")] = None,
    lab_delay: Annotated[float, _option("Hours after the draw, for a lab with no store time.", _KNOWN)] = 2,
    culture_delay: Annotated[float, _option("The same for microbiology.", _KNOWN)] = 72,
    date_delay: Annotated[float, _option("Hours after midnight, for a MIMIC row with only a date.", _KNOWN)] = 24,
    only: Annotated[str | None, _option("events or notes, of a source that has both.", _NOTES)] = None,
    icd: Annotated[list[str] | None, _option("Keep admissions with this code. ami is 410, I21, I22.", _NOTES)] = None,
    diagnoses: Annotated[str | None, _option("The diagnoses_icd table, where SOURCE lacks it.", _NOTES)] = None,
    all_categories: Annotated[
        bool, typer.Option("--all-categories", help="All of NOTEEVENTS, not just summaries.", rich_help_panel=_NOTES)
    ] = False,
    date_order: Annotated[
        str | None, _option("dmy or mdy, where dates like 01/02/2024 leave it open.", _READING)
    ] = None,
    max_unreadable: Annotated[float, _option("The percentage of a file's rows that may be unreadable.", _READING)] = 1,
    runner: Annotated[str, _option("local or dataflow.", _RUNNING)] = "local",
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Build and check the job only.", rich_help_panel=_RUNNING)
    ] = False,
) -> None:
    """Turn raw records into a lake of timelines, labelled samples and tokenized notes.

    Example: hetev preprocess mimic-iii-demo
    """
    from beam_jobs.engine.runners import Runner
    from beam_jobs.notes.diagnoses import parse_codes
    from beam_jobs.notes.pipeline import NotesRequest
    from beam_jobs.plan import Request
    from beam_jobs.settings import Settings
    from cli.preprocessing import build_lake
    from tfrecords_spec.splits import parse_shares

    settings = Settings(
        lab_delay_hours=lab_delay,
        culture_delay_hours=culture_delay,
        date_delay_hours=date_delay,
        potassium_items=tuple(potassium_item or Settings().potassium_items),
        potassium_limits=potassium_limits,
        split=parse_shares(split) if split else None,
        date_order=date_order,
        max_unreadable_percent=max_unreadable,
    )
    request = Request(source, tuple(task or ()), labels, splits, settings)
    notes = NotesRequest(source, all_categories, parse_codes(icd or ()), diagnoses, date_order)
    build_lake(request, notes, only, lake, Runner(runner, beam_options or (), dry_run))
