"""What each MIMIC table's rows mean, and when they became known. MIMIC-III and MIMIC-IV share nearly all of it."""

from dataclasses import dataclass

import numpy as np
import pyarrow.compute as pc

from beam_jobs.sources.rows import Rows, Times
from tfrecords_spec.coded import MISSING, Text
from tfrecords_spec.event_table import NO_TIME
from tfrecords_spec.histories import DIED, ELSEWHERE, HOME, UNKNOWN
from tfrecords_spec.text_values import number_and_category
from tfrecords_spec.timeline import HOUR, microseconds

HOME_LOCATIONS = "HOME( HEALTH CARE| WITH HOME IV PROVIDR)?"
_LIMIT_THEN_PROSE = r"(?s)^([<>]=?\s*\d*\.?\d+)\.?\s.{30,}"  # as in MIMIC-IV's normal troponins
_LONGEST_RESULT = 40  # A longer comment on a lab is prose, not a result.


@dataclass(frozen=True)
class MimicTables:
    lab_copies: tuple[str, ...]  # chart items that repeat laboratory results

    def patients_iii(self, rows: Rows) -> None:
        _add_patients(rows, rows.integers("dob"))

    def patients_iv(self, rows: Rows) -> None:
        year = rows.integers("anchor_year") - rows.integers("anchor_age")
        _add_patients(rows, (year - 1970).astype("datetime64[Y]").astype("datetime64[us]").astype(np.int64))

    def admissions(self, rows: Rows) -> None:
        known, discharge, death = rows.times("admittime"), rows.integers("dischtime"), rows.integers("deathtime")
        end = np.minimum(_first(death, discharge), _first(discharge, death))
        died = (rows.integers("hospital_expire_flag") == 1) | (death != MISSING)
        home = rows.text("discharge_location").matches(f"^{HOME_LOCATIONS}$")
        outcome = np.select([died, home, end != MISSING], [DIED, HOME, ELSEWHERE], UNKNOWN)
        rows.add_admissions(rows.integers("admittime"), end, outcome, id=rows.text("hadm_id"))
        rows.add_events(known, "HOSPITAL_ADMISSION", [rows.text("admission_type"), rows.text("admission_location")])

    def icu_stays(self, rows: Rows) -> None:
        known, admission = rows.times("intime"), rows.text("hadm_id")
        rows.add_icu_stays(rows.integers("intime"), rows.integers("outtime"), admission=admission)
        rows.add_events(known, "ICU_ADMISSION", [rows.text("first_careunit")], admission=admission)

    def labs(self, rows: Rows) -> None:
        drawn = rows.times("charttime")
        known = _stored(rows, drawn, rows.settings.lab_delay_hours)
        number, result = number_and_category(rows.numbers("valuenum"), rows.text("value"))
        comment = rows.text("comments").map(lambda texts: pc.replace_substring_regex(texts, _LIMIT_THEN_PROSE, r"\1"))
        _, comment = number_and_category(number, comment)
        is_result = comment.lookup(pc.less_equal(pc.utf8_length(comment.values), _LONGEST_RESULT), False)
        result = result.otherwise(comment.where(is_result & np.isnan(number)))
        code, categories = _code("LAB", rows, "valueuom"), [result, rows.lower("flag")]
        # Blood drawn in the emergency room belongs to an admission that has not begun, so the time cannot tell.
        rows.add_events(known, code, categories, [number], happened=drawn, admission=rows.text("hadm_id"))

    def chart(self, rows: Rows) -> None:
        charted = rows.times("charttime")
        _drop_errors(rows, "error")
        rows.drop("copy of a lab result", rows.text("itemid").among(self.lab_copies))
        number, category = number_and_category(rows.numbers("valuenum"), rows.text("value"))
        code = _code("CHART", rows, "valueuom")
        rows.add_events(_stored(rows, charted), code, [category], [number], happened=charted)

    def datetimes(self, rows: Rows) -> None:
        charted, value = rows.times("charttime"), rows.integers("value")
        _drop_errors(rows, "error")
        known = _stored(rows, charted)
        # A date that lies ahead is a plan, or was filled in after the fact.
        hours_ago = np.where((value != MISSING) & (value <= known), (known - value) / HOUR, np.nan)
        rows.add_events(known, rows.text("itemid").prefixed("DATETIME"), values=[hours_ago], happened=charted)

    def outputs(self, rows: Rows) -> None:
        charted = rows.times("charttime")
        _drop_errors(rows, "iserror")
        code = _code("OUTPUT", rows, "valueuom")
        rows.add_events(_stored(rows, charted), code, values=[rows.numbers("value")], happened=charted)

    def charted_inputs(self, rows: Rows) -> None:
        """CareVue charts an amount when it has gone in, and a rate when it is set."""
        charted, amount, rate = rows.times("charttime"), rows.numbers("amount"), rows.numbers("rate")
        known, has_rate = _stored(rows, charted), ~np.isnan(rate)
        rows.add_events(known, _code("INPUT_RATE", rows, "rateuom"), [], [rate], has_rate, happened=charted)
        has_amount = ~np.isnan(amount) | ~has_rate
        rows.add_events(known, _code("INPUT", rows, "amountuom"), [], [amount], has_amount, happened=charted)

    def timed_inputs(self, rows: Rows) -> None:
        start, end, rate = rows.times("starttime"), rows.known("endtime"), rows.numbers("rate")
        _drop_rewritten(rows)
        code = _code("INPUT_RATE", rows, "rateuom")
        rows.add_events(_stored(rows, start), code, [], [rate], ~np.isnan(rate), happened=start)
        code, totals = _code("INPUT", rows, "amountuom"), [rows.numbers("amount"), (end - start) / HOUR]
        ended = np.maximum(start, end)
        rows.add_events(_stored(rows, ended), code, [], totals, end != MISSING, happened=ended)

    def procedures(self, rows: Rows) -> None:
        start, end, item = rows.times("starttime"), rows.known("endtime"), rows.text("itemid")
        _drop_rewritten(rows)
        rows.add_events(_stored(rows, start), item.prefixed("PROCEDURE"), [rows.text("location")], happened=start)
        code, ended = item.prefixed("PROCEDURE_END"), np.maximum(start, end)
        rows.add_events(_stored(rows, ended), code, [], [(end - start) / HOUR], end != MISSING, happened=ended)

    def diagnoses_iii(self, rows: Rows) -> None:
        _add_diagnoses(rows, rows.text("icd9_code").prefixed("ICD9"))

    def diagnoses_iv(self, rows: Rows) -> None:
        system = Text.choose("ICD10", ICD9=rows.integers("icd_version") == 9)
        _add_diagnoses(rows, system.joined(rows.text("icd_code")).where(rows.text("icd_code").present))

    def prescriptions_iii(self, rows: Rows) -> None:
        known = _day_end(rows, "startdate")
        rows.drop(NO_TIME, known == MISSING)
        _add_prescriptions(rows, known)

    def prescriptions_iv(self, rows: Rows) -> None:
        _add_prescriptions(rows, rows.times("starttime"))

    def microbiology(self, rows: Rows) -> None:
        sampled = _first(rows.known("charttime"), _day_end(rows, "chartdate"))
        stored = _first(rows.known("storetime"), _day_end(rows, "storedate"))
        rows.drop(NO_TIME, sampled == MISSING)
        grown = _later(sampled, rows.settings.culture_delay_hours)
        known = np.where(stored == MISSING, grown, np.maximum(sampled, stored))
        specimen = rows.lower("spec_type_desc")
        rows.drop("no specimen", ~specimen.present)
        code = specimen.joined(rows.lower("test_name")).prefixed("MICROBIOLOGY")
        categories = [rows.text("org_name"), rows.text("ab_name").joined(rows.text("interpretation"))]
        rows.add_events(known, code, categories, happened=sampled)


def _add_patients(rows: Rows, birth: Times) -> None:
    rows.add_births(birth)
    rows.add_sexes(rows.text("gender"))
    rows.add_deaths(_later(rows.integers("dod"), 24))


def _add_diagnoses(rows: Rows, code: Text) -> None:
    rows.drop("no code", ~code.present)
    rows.add_billed(code, admission=rows.text("hadm_id"))


def _add_prescriptions(rows: Rows, known: Times) -> None:
    drug = rows.lower("drug")
    rows.drop("no drug", ~drug.present)
    ungrouped = rows.text("dose_val_rx").map(lambda doses: pc.replace_substring_regex(doses, r",(\d{3})", r"\1"))
    dose, dose_range = number_and_category(np.full(len(known), np.nan), ungrouped)
    code = drug.joined(rows.lower("dose_unit_rx")).prefixed("PRESCRIPTION")
    rows.add_events(known, code, [rows.text("route"), dose_range], [dose])


def _code(prefix: str, rows: Rows, unit: str) -> Text:
    """With the unit, since one item may come in several and their numbers must not be pooled."""
    return rows.text("itemid").joined(rows.lower(unit)).prefixed(prefix)


def _stored(rows: Rows, charted: Times, delay_hours: float = 0) -> Times:
    """The store time where that is later. Without one, `delay_hours` after the chart time."""
    stored = rows.known("storetime")
    known = np.maximum(charted, stored)
    return np.where(stored == MISSING, _later(charted, delay_hours), known) if delay_hours else known


def _day_end(rows: Rows, date_column: str) -> Times:
    return _later(rows.integers(date_column), rows.settings.date_delay_hours)


def _later(times: Times, hours: float) -> Times:
    return np.where(times == MISSING, MISSING, times + microseconds(hours))


def _first(times: Times, fallback: Times) -> Times:
    return np.where(times == MISSING, fallback, times)


def _drop_errors(rows: Rows, error_column: str) -> None:
    rows.drop("marked as an error", rows.integers(error_column) == 1)


def _drop_rewritten(rows: Rows) -> None:
    rows.drop("rewritten, never given", rows.text("statusdescription").matches("^rewritten$"))
