"""What each MIMIC table's rows mean, and when they became known. MIMIC-III and MIMIC-IV share nearly all of it."""

from dataclasses import dataclass

import numpy as np
import pyarrow.compute as pc
from numpy.typing import NDArray

from beam_jobs import facts
from beam_jobs.settings import Settings
from beam_jobs.sources.rows import Rows
from tfrecords_spec import leaks
from tfrecords_spec.coded import MISSING, Text
from tfrecords_spec.event_table import NO_TIME
from tfrecords_spec.events import BIRTH
from tfrecords_spec.text_values import number_and_category
from tfrecords_spec.timeline import HOUR

HOME = r"^HOME( HEALTH CARE| WITH HOME IV PROVIDR)?$"
_LONGEST_RESULT = 40  # A longer comment on a lab is prose, not a result.

Times = NDArray[np.int64]


@dataclass(frozen=True)
class MimicTables:
    settings: Settings
    lab_copies: tuple[str, ...]  # chart items that repeat laboratory results

    def patients_iii(self, rows: Rows) -> None:
        rows.add_events(rows.integers("dob"), BIRTH)
        rows.add_events(None, "GENDER", [rows.text("gender")], where=rows.text("gender").present)

    def patients_iv(self, rows: Rows) -> None:
        year = rows.integers("anchor_year") - rows.integers("anchor_age")
        rows.add_events((year - 1970).astype("datetime64[Y]").astype("datetime64[us]").astype(np.int64), BIRTH)
        rows.add_events(None, "GENDER", [rows.text("gender")], where=rows.text("gender").present)

    def admissions(self, rows: Rows) -> None:
        start, discharge, death = rows.times("admittime"), rows.integers("dischtime"), rows.integers("deathtime")
        died = (rows.integers("hospital_expire_flag") == 1) | (death != MISSING)
        end = np.where(
            (death == MISSING) | (discharge == MISSING), np.maximum(death, discharge), np.minimum(death, discharge)
        )
        outcome = Text.choose(
            None, died=died, home=rows.text("discharge_location").matches(HOME), elsewhere=end != MISSING
        )
        rows.add_facts(facts.ADMISSION, start=start, end=end, admission=rows.integers("hadm_id"), value=outcome)
        rows.add_events(start, "HOSPITAL_ADMISSION", [rows.text("admission_type"), rows.text("admission_location")])

    def icu_stays(self, rows: Rows) -> None:
        start = rows.times("intime")
        rows.add_facts(facts.ICU_STAY, start=start, end=rows.integers("outtime"), admission=rows.integers("hadm_id"))
        rows.add_events(start, "ICU_ADMISSION", [rows.text("first_careunit")])

    def labs(self, rows: Rows) -> None:
        drawn, item, flag = rows.times("charttime"), rows.text("itemid"), rows.lower("flag")
        known = _stored(rows, drawn, self.settings.lab_delay_hours)
        number, result = number_and_category(rows.numbers("valuenum"), rows.text("value"))
        _, comment = number_and_category(number, rows.text("comments"))
        is_result = comment.lookup(pc.less_equal(pc.utf8_length(comment.values), _LONGEST_RESULT), False)
        result = result.otherwise(comment.where(is_result & np.isnan(number)))
        rows.add_events(known, _code("LAB", rows, "valueuom"), [result, flag], [number])
        rows.add_potassium(
            item.among(self.settings.potassium_items), drawn, number, flag.among(["abnormal"]), self.settings
        )

    def chart(self, rows: Rows) -> None:
        known, text = _stored(rows, rows.times("charttime")), rows.text("value")
        _drop_errors_and_leaks(rows, "error")
        rows.drop(leaks.CODE_STATUS, text.matches(leaks.END_OF_LIFE_TEXT))
        rows.drop("copy of a lab result", rows.text("itemid").among(self.lab_copies))
        number, category = number_and_category(rows.numbers("valuenum"), text)
        rows.add_events(known, _code("CHART", rows, "valueuom"), [category], [number])

    def datetimes(self, rows: Rows) -> None:
        known, value = _stored(rows, rows.times("charttime")), rows.integers("value")
        _drop_errors_and_leaks(rows, "error")
        # A date that lies ahead is a plan, or was filled in after the fact.
        hours_ago = np.where((value != MISSING) & (value <= known), (known - value) / HOUR, np.nan)
        rows.add_events(known, rows.text("itemid").prefixed("DATETIME"), values=[hours_ago])

    def outputs(self, rows: Rows) -> None:
        known = _stored(rows, rows.times("charttime"))
        _drop_errors_and_leaks(rows, "iserror")
        rows.add_events(known, _code("OUTPUT", rows, "valueuom"), values=[rows.numbers("value")])

    def charted_inputs(self, rows: Rows) -> None:
        """CareVue charts an amount when it has gone in, and a rate when it is set."""
        known, amount, rate = _stored(rows, rows.times("charttime")), rows.numbers("amount"), rows.numbers("rate")
        rows.add_events(known, _code("INPUT_RATE", rows, "rateuom"), values=[rate], where=~np.isnan(rate))
        rows.add_events(
            known, _code("INPUT", rows, "amountuom"), values=[amount], where=~np.isnan(amount) | np.isnan(rate)
        )

    def timed_inputs(self, rows: Rows) -> None:
        start, end, rate = rows.times("starttime"), rows.integers("endtime"), rows.numbers("rate")
        _drop_rewritten(rows)
        rows.add_events(
            _stored(rows, start), _code("INPUT_RATE", rows, "rateuom"), values=[rate], where=~np.isnan(rate)
        )
        totals = [rows.numbers("amount"), (end - start) / HOUR]
        ended = _stored(rows, np.maximum(start, end))
        rows.add_events(ended, _code("INPUT", rows, "amountuom"), values=totals, where=end != MISSING)

    def procedures(self, rows: Rows) -> None:
        start, end, item = rows.times("starttime"), rows.integers("endtime"), rows.text("itemid")
        _drop_rewritten(rows)
        _drop_leaks(rows)
        rows.add_events(_stored(rows, start), item.prefixed("PROCEDURE"), [rows.text("location")])
        ended = _stored(rows, np.maximum(start, end))
        rows.add_events(ended, item.prefixed("PROCEDURE_END"), values=[(end - start) / HOUR], where=end != MISSING)

    def prescriptions_iii(self, rows: Rows) -> None:
        self._prescriptions(rows, self._day_end(rows.times("startdate")))

    def prescriptions_iv(self, rows: Rows) -> None:
        self._prescriptions(rows, rows.times("starttime"))

    def microbiology(self, rows: Rows) -> None:
        sampled = _first(rows.integers("charttime"), self._day_end(rows.integers("chartdate")))
        stored = _first(rows.integers("storetime"), self._day_end(rows.integers("storedate")))
        rows.drop(NO_TIME, sampled == MISSING)
        known = np.where(
            stored == MISSING, _later(sampled, self.settings.culture_delay_hours), np.maximum(sampled, stored)
        )
        specimen = rows.lower("spec_type_desc")
        rows.drop("no specimen", ~specimen.present)
        code = specimen.joined(rows.lower("test_name")).prefixed("MICROBIOLOGY")
        rows.add_events(known, code, [rows.text("org_name"), rows.text("ab_name").joined(rows.text("interpretation"))])

    def _prescriptions(self, rows: Rows, known: Times) -> None:
        drug = rows.lower("drug")
        rows.drop("no drug", ~drug.present)
        ungrouped = rows.text("dose_val_rx").map(lambda doses: pc.replace_substring_regex(doses, r",(\d{3})", r"\1"))
        dose, dose_range = number_and_category(np.full(len(known), np.nan), ungrouped)
        code = drug.joined(rows.lower("dose_unit_rx")).prefixed("PRESCRIPTION")
        rows.add_events(known, code, [rows.text("route"), dose_range], [dose])

    def _day_end(self, dates: Times) -> Times:
        return _later(dates, self.settings.date_delay_hours)


def _code(prefix: str, rows: Rows, unit: str) -> Text:
    """With the unit, since one item may come in several and their numbers must not be pooled."""
    return rows.text("itemid").joined(rows.lower(unit)).prefixed(prefix)


def _stored(rows: Rows, charted: Times, delay_hours: float = 0) -> Times:
    """The store time where that is later. Without one, `delay_hours` after the chart time."""
    stored = rows.integers("storetime")
    known = np.maximum(charted, stored)
    return np.where(stored == MISSING, _later(charted, delay_hours), known) if delay_hours else known


def _later(times: Times, hours: float) -> Times:
    return np.where(times == MISSING, MISSING, times + round(hours * HOUR))


def _first(times: Times, fallback: Times) -> Times:
    return np.where(times == MISSING, fallback, times)


def _drop_leaks(rows: Rows) -> None:
    item = rows.text("itemid")
    for rule, items in leaks.MIMIC_ITEMS.items():
        rows.drop(rule, item.among(items))


def _drop_errors_and_leaks(rows: Rows, error_column: str) -> None:
    rows.drop("marked as an error", rows.integers(error_column) == 1)
    _drop_leaks(rows)


def _drop_rewritten(rows: Rows) -> None:
    rows.drop("rewritten, never given", rows.text("statusdescription").matches("^rewritten$"))
