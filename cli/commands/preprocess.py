"""hetev preprocess"""

from typing import Annotated, Any

import typer

import hetev


def _option(help_text: str, panel: str | None = None, **more: Any) -> Any:
    return typer.Option(help=help_text, rich_help_panel=panel, **more)


_KNOWN, _NOTES, _READING, _RUNNING = "What enters, and when", "Notes", "Reading", "Running"

Tasks = Annotated[
    list[str] | None, _option("A built-in task, such as mortality-48h or aki, or a .toml file.", metavar="NAME|FILE")
]
Labels = Annotated[
    list[str] | None, _option("A table of subject_id, prediction_time and boolean_value.", metavar="[NAME=]FILE")
]
Column = Annotated[
    list[str] | None, _option("Your name for a column, as in subject_id=MRN.", _READING, metavar="ROLE=NAME")
]
Encoding = Annotated[str | None, _option("Such as windows-1252 or utf-16.", _READING, show_default="utf-8")]
DateOrder = Annotated[str | None, _option("dmy or mdy, where dates like 01/02/2024 leave it open.", _READING)]
MaxUnreadable = Annotated[float, _option("The percentage of a file's rows that may be unreadable.", _READING)]


def command(
    source: Annotated[str, typer.Argument(help="Your own tables or notes, MIMIC, eICU, OMOP, MEDS or PhysioNet.")],
    beam_options: Annotated[
        list[str] | None, typer.Argument(metavar="-- BEAM OPTIONS", help="For Dataflow.", show_default=False)
    ] = None,
    lake: Annotated[str, _option("The folder or gs:// path to write.")] = "lake",
    task: Tasks = None,
    labels: Labels = None,
    split: Annotated[str | None, _option("Percentages of train, tuning and held_out.", show_default="70/10/20")] = None,
    splits: Annotated[str | None, _option("A table of subject_id and split.")] = None,
    concepts: Annotated[str | None, _option("A table of code, concept and unit, for your own codes.")] = None,
    potassium_item: Annotated[list[str] | None, _option("A lab itemid to predict.", show_default="50971")] = None,
    potassium_limits: Annotated[tuple[float, float] | None, _option("Label by this range, not by flags.")] = None,
    keep_code: Annotated[
        list[str] | None, _option("Let in a code that seems to give the outcome away. May end in *.", _KNOWN)
    ] = None,
    lab_delay: Annotated[float, _option("Hours after the draw, for a lab with no store time.", _KNOWN)] = 2,
    culture_delay: Annotated[float, _option("The same for microbiology.", _KNOWN)] = 72,
    date_delay: Annotated[float, _option("Hours after midnight, for an event with only a date.", _KNOWN)] = 24,
    coding_delay: Annotated[float, _option("Hours after discharge, for billed diagnoses.", _KNOWN)] = 168,
    only: Annotated[str | None, _option("events or notes, of a source that has both.", _NOTES)] = None,
    icd: Annotated[list[str] | None, _option("Keep admissions with this code. ami is 410, I21, I22.", _NOTES)] = None,
    diagnoses: Annotated[str | None, _option("The diagnoses_icd table, where SOURCE lacks it.", _NOTES)] = None,
    all_categories: Annotated[
        bool, typer.Option("--all-categories", help="All of NOTEEVENTS, not just summaries.", rich_help_panel=_NOTES)
    ] = False,
    column: Column = None,
    encoding: Encoding = None,
    date_order: DateOrder = None,
    max_unreadable: MaxUnreadable = 1,
    runner: Annotated[str, _option("local or dataflow.", _RUNNING)] = "local",
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Build and check the job only.", rich_help_panel=_RUNNING)
    ] = False,
) -> None:
    """Turn raw records into a lake of timelines, labelled samples and tokenized notes.

    Example: hetev preprocess mimic-iii-demo
    """
    from cli.lake_tables import show_built
    from cli.progress import shown_progress

    with shown_progress():
        built = hetev.preprocess(
            source,
            lake=lake,
            task=task,
            labels=labels,
            split=split,
            splits=splits,
            concepts=concepts,
            keep_code=keep_code,
            potassium_item=potassium_item,
            potassium_limits=potassium_limits,
            lab_delay=lab_delay,
            culture_delay=culture_delay,
            date_delay=date_delay,
            coding_delay=coding_delay,
            only=only,
            icd=icd,
            diagnoses=diagnoses,
            all_categories=all_categories,
            column=column,
            encoding=encoding,
            date_order=date_order,
            max_unreadable=max_unreadable,
            runner=runner,
            beam_options=beam_options or (),
            dry_run=dry_run,
            say=typer.echo,
        )
    if built:
        show_built(built)
