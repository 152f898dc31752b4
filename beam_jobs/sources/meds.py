"""A dataset in the Medical Event Data Standard. The built-in tasks read the codes of MIMIC's conversion."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Self

from beam_jobs import facts
from beam_jobs.facts import Fact, Facts
from beam_jobs.settings import Settings
from beam_jobs.sources import event_table
from beam_jobs.sources.base import Files, Source, Table
from beam_jobs.sources.mimic_tables import HOME
from beam_jobs.sources.rows import Rows
from beam_jobs.tables import VERBATIM, TableReader
from tfrecords_spec.coded import MISSING, Text
from tfrecords_spec.event_table import MEDS_LAYOUT
from tfrecords_spec.leaks import DEATH
from tfrecords_spec.timeline import HOUR

_MARKERS = ("HOSPITAL_ADMISSION", "HOSPITAL_DISCHARGE", "ICU_ADMISSION", "ICU_DISCHARGE", DEATH)


@dataclass(frozen=True)
class Meds(Source):
    data: Files
    codes: Files
    splits: Files
    settings: Settings

    layout = MEDS_LAYOUT
    fact_kinds = (facts.ADMISSION, facts.ICU_STAY, facts.POTASSIUM)

    @classmethod
    def recognise(cls, path: str, files: Files, settings: Settings) -> Self | None:
        def below(prefix: str) -> Files:
            start = f"{path}/{prefix}"
            return {file: size for file, size in files.items() if file.startswith(start) and file.endswith(".parquet")}

        data = below("data/")
        return cls(data, below("metadata/codes."), below("metadata/subject_splits."), settings) if data else None

    def tables(self) -> list[Table]:
        return [Table("data", self.data, event_table.COLUMNS, partial(_convert, self.settings))]

    def split_files(self) -> Files:
        return self.splits

    def complete(self, found: Facts) -> None:
        admissions = _stays(found["HOSPITAL_ADMISSION"], found["HOSPITAL_DISCHARGE"])
        # A death at midnight is a date from a registry, and may have followed a discharge on that day.
        death = next((fact.start for fact in found[DEATH] if fact.start % (24 * HOUR)), MISSING)
        for number, (start, end, _, outcome) in enumerate(admissions):
            if start < death <= end:
                end, outcome = death, facts.DIED
            found[facts.ADMISSION].append(Fact(start, end, number, outcome))
        for stay in _stays(found["ICU_ADMISSION"], found["ICU_DISCHARGE"]):
            # ICU entry may be charted a little before the admission, so take the first admission not yet over.
            around = (a.admission for a in found[facts.ADMISSION] if a.end == MISSING or a.end > stay.start)
            found[facts.ICU_STAY].append(stay._replace(admission=next(around, MISSING)))

    def describe(self, codes: Sequence[str]) -> list[tuple[str, str]]:
        reader = TableReader({"code": VERBATIM, "description": VERBATIM.optional})
        wanted = set(codes)
        names: dict[str, str | None] = {}
        for path in self.codes:
            for batch in reader.batches(path):
                names |= {row["code"]: row["description"] for row in batch.to_pylist() if row["code"] in wanted}
        return [(kind, names.get(code) or code) for kind, code in super().describe(codes)]


def _convert(settings: Settings, rows: Rows) -> None:
    event_table.convert(rows, meds=True)
    code, time = rows.text("code"), rows.integers("time")
    died, home = code.among(["HOSPITAL_DISCHARGE//DIED"]), code.matches(f"^HOSPITAL_DISCHARGE//{HOME[1:]}")
    outcome = Text.choose(facts.ELSEWHERE, died=died, home=home)
    for marker in _MARKERS:
        rows.add_facts(marker, code.matches(f"^{marker}(//|$)") & (time != MISSING), start=time, value=outcome)
    potassium = code.matches(rf"^LAB//(RESULT//)?({'|'.join(map(re.escape, settings.potassium_items))})(//|$)")
    rows.add_potassium(potassium, time, rows.numbers("numeric_value"), None, settings)


def _stays(entries: list[Fact], exits: list[Fact]) -> list[Fact]:
    """MEDS has no stay ids, so each entry takes the first exit after it that is still free."""
    remaining, stays = iter(exits), []
    for entry in entries:
        left = next((fact for fact in remaining if fact.start >= entry.start), None)
        stays.append(Fact(entry.start, left.start if left else MISSING, MISSING, left.value if left else ""))
    return stays
