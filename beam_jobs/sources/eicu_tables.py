"""What each eICU table's rows mean, and when they became known."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from beam_jobs.sources.eicu_stays import UNIT_STAY, UnitStays, after
from beam_jobs.sources.rows import Rows, Times
from tfrecords_spec.coded import MISSING, Text
from tfrecords_spec.event_table import NO_TIME
from tfrecords_spec.text_values import number_and_category
from tfrecords_spec.timeline import microseconds

FIRST_DAY = "APACHE"
_OLDEST_AGE = "91.4"  # the median of those over 89, whose ages are hidden


@dataclass(frozen=True)
class EicuTables:
    stays: UnitStays

    def patient(self, rows: Rows) -> None:
        stay = self._find_stays(rows)
        start, admitted, is_first = self.stays.start[stay], self.stays.admitted[stay], self.stays.is_first[stay]
        admission = rows.text("patienthealthsystemstayid")
        end, outcome = self.stays.admission_end[stay], self.stays.outcome[stay]
        rows.add_admissions(admitted, end, outcome, is_first, id=admission, site=rows.text("hospitalid"))
        rows.add_events(admitted, "HOSPITAL_ADMISSION", [rows.text("hospitaladmitsource")], where=is_first)
        age = rows.text("age").map(lambda ages: pc.replace_substring_regex(ages, r"^> ?89$", _OLDEST_AGE))
        rows.add_ages(_result(age)[0], admitted)
        rows.add_sexes(rows.text("gender"), rows.text("gender").matches("^(fe)?male$"))

        is_icu = ~rows.text("unitstaytype").matches("^step.?down")
        rows.add_icu_stays(start, after(start, rows.integers("unitdischargeoffset")), is_icu, admission=admission)
        unit = [rows.text("unittype"), rows.text("unitadmitsource")]
        rows.add_events(start, "ICU_ADMISSION", unit, where=is_icu)
        rows.add_events(start, "TRANSFER_TO//step-down or other unit", unit, where=~is_icu)
        for name in ("admissionweight", "admissionheight"):
            rows.add_events(start, f"PATIENT//{name}", values=[rows.numbers(name)], where=rows.numbers(name) > 0)

    def lab(self, rows: Rows) -> None:
        """A revised result is a row of its own, and each version enters when it was written."""
        drawn, known = self._times(rows, "labresultoffset", "labresultrevisedoffset")
        no_entry = rows.integers("labresultrevisedoffset") == MISSING
        known[no_entry] += microseconds(rows.settings.lab_delay_hours)
        number, result = number_and_category(rows.numbers("labresult"), rows.text("labresulttext"))
        # The interface's unit is whatever the hospital typed. The system's is the one that the number is in.
        code = _code(rows, "LAB", rows.text("labname").joined(rows.text("labmeasurenamesystem")))
        rows.add_events(known, code, [result], [number], happened=drawn)

    def vitals(self, rows: Rows) -> None:
        """A column for each measure."""
        time, _ = self._times(rows, "observationoffset")
        _add_columns(rows, "VITAL", time, _numbers(rows))

    def first_day(self, rows: Rows) -> None:
        """APACHE's worst values of the first 24 hours in the unit. They are known once that day's last lab is."""
        start = self.stays.start[self._find_stays(rows)]
        values = {name: np.where(column == -1, np.nan, column) for name, column in _numbers(rows).items()}
        is_sedated = values.pop("meds") == 1  # The coma scale could not be scored.
        for name in ("eyes", "motor", "verbal"):
            values[name][is_sedated] = np.nan
        _add_columns(rows, FIRST_DAY, start + microseconds(24 + rows.settings.lab_delay_hours), values)

    def nurse_charting(self, rows: Rows) -> None:
        charted, known = self._times(rows, "nursingchartoffset", "nursingchartentryoffset")
        name, label = rows.text("nursingchartcelltypevalname"), rows.text("nursingchartcelltypevallabel")
        code = _code(rows, "NURSE", name.where(~name.among(["Value"])).otherwise(label))  # Many tests are named Value.
        number, category = _result(rows.text("nursingchartvalue"))
        rows.add_events(known, code, [category], [number], happened=charted)

    def nurse_assessment(self, rows: Rows) -> None:
        charted, known = self._times(rows, "nurseassessoffset", "nurseassessentryoffset")
        number, category = _result(rows.text("cellattributevalue"))
        code = _code(rows, "ASSESSMENT", rows.text("cellattribute"))
        rows.add_events(known, code, [category], [number], happened=charted)

    def respiratory_charting(self, rows: Rows) -> None:
        charted, known = self._times(rows, "respchartoffset", "respchartentryoffset")
        number, category = _result(rows.text("respchartvalue").map(lambda values: pc.utf8_rtrim(values, "% ")))
        code = _code(rows, "RESPIRATORY", rows.text("respchartvaluelabel"))
        rows.add_events(known, code, [category], [number], happened=charted)

    def intake_output(self, rows: Rows) -> None:
        """Each row's own amount. The totals beside it are repeated in every row of that time."""
        charted, known = self._times(rows, "intakeoutputoffset", "intakeoutputentryoffset")
        path, label = rows.text("cellpath"), rows.text("celllabel")
        kind = Text.choose("INTAKE_OUTPUT", INPUT=path.matches(r"\|Intake \("), OUTPUT=path.matches(r"\|Output \("))
        rows.drop("no name", ~label.present)
        rows.add_events(known, kind.joined(label), values=[rows.numbers("cellvaluenumeric")], happened=charted)

    def infusions(self, rows: Rows) -> None:
        time, _ = self._times(rows, "infusionoffset")
        rate, _ = _result(rows.text("drugrate"))
        rows.add_events(time, _code(rows, "INFUSION", rows.lower("drugname")), values=[rate])

    def medication(self, rows: Rows) -> None:
        """Orders, not doses given. When one was stopped or cancelled is known only later, and is not read."""
        _, known = self._times(rows, "drugorderoffset", "drugstartoffset")
        drug = rows.lower("drugname").otherwise(rows.text("drughiclseqno").prefixed("HICL"))
        rows.add_events(known, _code(rows, "MEDICATION_ORDER", drug), [rows.text("routeadmin")])

    def microbiology(self, rows: Rows) -> None:
        taken, _ = self._times(rows, "culturetakenoffset")
        known = taken + microseconds(rows.settings.culture_delay_hours)
        categories = [rows.text("organism"), rows.text("antibiotic").joined(rows.text("sensitivitylevel"))]
        rows.add_events(known, _code(rows, "MICROBIOLOGY", rows.lower("culturesite")), categories, happened=taken)

    def entries(self, prefix: str, rows: Rows) -> None:
        """A list that clinicians pick from. Its columns are the unit stay, one or two offsets, and the entry."""
        _, *offsets, entry = rows.batch.schema.names
        happened, known = self._times(rows, *offsets)
        rows.add_events(known, _code(rows, prefix, rows.text(entry)), happened=happened)

    def _find_stays(self, rows: Rows) -> NDArray[np.intp]:
        """Each row's place among the unit stays. It also tells `rows` whose timeline each belongs to."""
        ids = pa.array(rows.integers(UNIT_STAY)).dictionary_encode()
        distinct, indices = ids.dictionary.to_numpy(), ids.indices.to_numpy()
        place = np.minimum(self.stays.id.searchsorted(distinct), len(self.stays.id) - 1)
        rows.drop("of a stay that the patient table lacks", (self.stays.id[place] != distinct)[indices])
        rows.subject = Text(indices, self.stays.timeline.take(place))
        return place[indices]

    def _times(self, rows: Rows, offset: str, entry_offset: str | None = None) -> tuple[Times, Times]:
        """When each row happened, and the later of that and its entry."""
        start = self.stays.start[self._find_stays(rows)]
        happened = after(start, rows.integers(offset))
        rows.drop(NO_TIME, happened == MISSING)
        if entry_offset is None:
            return happened, happened
        return happened, np.maximum(happened, after(start, rows.integers(entry_offset)))


def _numbers(rows: Rows) -> dict[str, NDArray[np.float64]]:
    return {field.name: rows.numbers(field.name) for field in rows.batch.schema if pa.types.is_floating(field.type)}


def _add_columns(rows: Rows, prefix: str, time: Times, columns: dict[str, NDArray[np.float64]]) -> None:
    """An event for each filled cell, named by its column."""
    values = np.stack(list(columns.values()))
    column, row = np.nonzero(~np.isnan(values) & rows.kept)
    code = Text(column.astype(np.int32), pa.array([f"{prefix}//{name}" for name in columns]))
    rows.repeated(row).add_events(time[row], code, values=[values[column, row]])


def _code(rows: Rows, prefix: str, name: Text) -> Text:
    rows.drop("no name", ~name.present)
    return name.prefixed(prefix)


def _result(text: Text) -> tuple[NDArray[np.float64], Text]:
    return number_and_category(np.full(len(text.indices), np.nan), text)
