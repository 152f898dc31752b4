"""Keeps count during an extraction, and says what was not read."""

from dataclasses import dataclass, field
from pathlib import Path

import pyarrow as pa

from beam_jobs.notes import Skipped
from beam_jobs.notes.lab_results import LabResults
from beam_jobs.notes.rows import UNREAD_DATE
from clinical_text.case_lists import IN_NO_ORDER, WITH_LABS, ExtractionCounts
from hetev.extraction.folder import SKIPPED

_NAMED_IN_REMARKS = 10


@dataclass
class Tally:
    counts: ExtractionCounts = field(default_factory=ExtractionCounts)
    skipped: list[Skipped] = field(default_factory=list)  # every file and fault; notes that a rule left out are counted

    def skip(self, skipped: Skipped) -> None:
        if skipped.fault:
            self.counts.unreadable += 1
        if skipped.fault or skipped.is_file:
            self.skipped.append(skipped)
        else:
            self.counts.left_out[skipped.cause] += 1

    def skipped_table(self) -> pa.Table:
        columns = {"doc_id": [each.doc_id for each in self.skipped], "cause": [each.cause for each in self.skipped]}
        return pa.table(columns, pa.schema(dict.fromkeys(columns, pa.string())))

    def why_no_notes(self) -> str:
        causes = [f"Left out {count:,} notes: {cause}." for cause, count in self.counts.left_out.items()]
        causes += [f"Skipped {each.doc_id}: {each.cause}." for each in self.skipped if not each.is_file][:3]
        return " ".join(causes) or "Its table of notes has no rows."

    def remarks(self, out: Path | None) -> list[str]:
        named = sorted(self.skipped, key=lambda each: not each.fault)[:_NAMED_IN_REMARKS]
        if len(self.skipped) > _NAMED_IN_REMARKS:
            named = [each for each in named if each.fault]
        remarks = [f"Skipped {each.doc_id}: {each.cause}." for each in named]
        if len(named) < len(self.skipped):
            others = len(self.skipped) - len(named)
            remarks.append(
                f"Skipped {others:,} other files or notes: {out / SKIPPED if out else '`skipped`'} names them."
            )
        if count := self.counts.cases[UNREAD_DATE]:
            remarks.append(
                f"Cases with a date that cannot be read, which the column {UNREAD_DATE} keeps: {count:,}. "
                "For dates like 01/02/2024, pass --date-order."
            )
        if count := self.counts.cases[IN_NO_ORDER]:
            remarks.append(
                f"Admissions with several notes, not all with a clear charttime or chartdate: {count:,}. "
                "The last note decides `ami`, so theirs keep the order of the source. For dates like 01/02/2024, pass "
                "--date-order."
            )
        return remarks

    def lab_remarks(self, labs: LabResults, were_named: bool) -> list[str]:
        remarks = list(labs.remarks)
        if labs.unplaced:
            remarks.append(
                f"Cases whose patients have lab results, but no admission that fits them: {labs.unplaced:,}."
                " They get none. Give each note a hadm_id or a date."
            )
        elif were_named and not self.counts.cases[WITH_LABS]:
            remarks.append("No case got a result from --labs. Notes are matched by subject_id, and hadm_id or date.")
        return remarks
