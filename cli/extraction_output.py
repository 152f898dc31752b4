"""What `hetev extract` prints."""

from cli.terminal import say
from cli.text_output import show_remarks
from clinical_text.ami.cases import INSUFFICIENT, MET, NOT_MET
from hetev.extraction.cases import WITH_LABS
from hetev.extraction.result import Extraction


def show_extraction(extraction: Extraction) -> None:
    counts, cases = extraction.counts, extraction.counts.cases
    show_remarks(extraction.remarks)
    for cause, count in counts.left_out.items():
        say(f"Left out {count:,} notes: {cause}.")
    with_labs = f", {cases[WITH_LABS]:,} with results from the lab table" if cases[WITH_LABS] else ""
    say(f"Notes read: {counts.notes:,}. Spans: {counts.entities:,}. Cases: {cases['all']:,}{with_labs}.")
    worcester = ", ".join(f"{cases[verdict]:,} {verdict}" for verdict in (MET, NOT_MET, INSUFFICIENT))
    say(f"Acute MI diagnosed: {cases['ami']:,}. Worcester criteria: {worcester}.")
    if extraction.path:
        say(f"Wrote {extraction.path}. Open {extraction.path / 'review.html'} to check the cases.")
