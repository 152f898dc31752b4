"""What the rows of each OMOP table mean, and when they became known."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from beam_jobs.sources import omop_vocabulary as known
from beam_jobs.sources.omop_vocabulary import Vocabulary
from beam_jobs.sources.rows import Rows, Times
from hetev_core.errors import DataError
from hetev_core.tables import CODE, ID, IDENTIFIER, NUMBER, SHIFTED, TEXT, TIME, UNZONED, UTC, Columns
from tfrecords_spec import leaks
from tfrecords_spec.coded import MISSING, Mask, Text
from tfrecords_spec.concepts import ConceptMap
from tfrecords_spec.event_table import NO_TIME, known_times
from tfrecords_spec.histories import DIED, ELSEWHERE, HOME, UNKNOWN
from tfrecords_spec.text_values import number_and_category
from tfrecords_spec.timeline import DAY, microseconds

_LONGEST_RESULT = 40  # A longer text is prose.
_DATE = TIME.optional.ignoring_zones(UTC, SHIFTED, UNZONED)
_KEYS = {"person_id": IDENTIFIER, "visit_occurrence_id": IDENTIFIER.optional}


def _when(role: str, stem: str) -> Columns:
    return {
        f"{role}_datetime": TIME.optional.or_named(f"{stem}_datetime"),
        f"{role}_date": _DATE.or_named(f"{stem}_date"),
    }


def _clinical(domain: str, time: str) -> Columns:
    """The columns that all tables of clinical events have, under the same names."""
    return {
        **_KEYS,
        **_when("start", time),
        "concept": ID.or_empty.or_named(f"{domain}_concept_id"),
        "source_concept": ID.optional.or_named(f"{domain}_source_concept_id"),
        "source_value": CODE.optional.or_named(f"{domain}_source_value"),
        "type": ID.optional.or_named(f"{domain}_type_concept_id"),
    }


_RESULT = {
    "value_as_number": NUMBER.optional,
    "value_as_concept_id": ID.optional,
    "value_as_string": TEXT.optional,
    "value_source_value": TEXT.optional,
    "operator_concept_id": ID.optional,
    "unit_concept_id": ID.optional,
    "unit_source_value": TEXT.optional,
    "range_low": NUMBER.optional,
    "range_high": NUMBER.optional,
}
COLUMNS: dict[str, Columns] = {
    "person": {
        "person_id": IDENTIFIER,
        "gender_concept_id": ID.or_empty,
        "gender_source_value": TEXT.optional,
        "year_of_birth": ID.or_empty,
        "month_of_birth": ID.optional,
        "day_of_birth": ID.optional,
    },
    "visit_occurrence": {
        **_KEYS,
        **_when("start", "visit_start"),
        **_when("end", "visit_end"),
        "visit_concept_id": ID.or_empty,
        "visit_type_concept_id": ID.optional,
        "admitted_from_concept_id": ID.optional.or_named("admitting_source_concept_id"),
        "admitted_from_source_value": TEXT.optional.or_named("admitting_source_value"),
        "discharged_to_concept_id": ID.optional.or_named("discharge_to_concept_id"),
        "discharged_to_source_value": TEXT.optional.or_named("discharge_to_source_value"),
    },
    "visit_detail": {
        **_KEYS,
        **_when("start", "visit_detail_start"),
        **_when("end", "visit_detail_end"),
        "visit_detail_concept_id": ID.or_empty,
    },
    "death": {"person_id": IDENTIFIER, **_when("start", "death")},
    "measurement": {
        "measurement_time": TEXT.optional,
        **_clinical("measurement", "measurement"),
        "start_date": _DATE.or_named("measurement_date").with_clock("measurement_time"),
        **_RESULT,
    },
    "observation": {**_clinical("observation", "observation"), **_RESULT},
    "drug_exposure": {**_clinical("drug", "drug_exposure_start"), "route_concept_id": ID.optional},
    "procedure_occurrence": _clinical("procedure", "procedure"),
    "condition_occurrence": {**_clinical("condition", "condition_start"), "condition_status_concept_id": ID.optional},
    "device_exposure": _clinical("device", "device_exposure_start"),
}
"""Ends of events, eras and observation periods are not read: they are known only later."""


@dataclass(frozen=True)
class OmopTables:
    """A method for each table, of the same name."""

    vocabulary: Vocabulary

    def convert(self, table: str, rows: Rows) -> None:
        rows.subject = rows.text("person_id")
        getattr(self, table)(rows)

    def person(self, rows: Rows) -> None:
        year, gender = rows.integers("year_of_birth"), rows.integers("gender_concept_id")
        month, day = (np.maximum(rows.integers(f"{part}_of_birth"), 1) - 1 for part in ("month", "day"))
        months = (np.clip(year, 1, 9999) - 1970) * 12 + month
        birth = months.astype("datetime64[M]").astype("datetime64[us]").astype(np.int64) + day * DAY
        rows.add_births(birth, year > 0)
        written = rows.text("gender_source_value")
        stated = Text.choose(None, F=gender == known.FEMALE, M=gender == known.MALE)
        rows.add_sexes(stated.otherwise(written.where(written.matches("^(f|m|female|male)$"))))

    def visit_occurrence(self, rows: Rows) -> None:
        start, started = _written(rows, "start"), _known(rows)
        end = np.where(rows.integers("visit_type_concept_id") == known.STILL_PATIENT, MISSING, _written(rows, "end"))
        kind, visit = rows.integers("visit_concept_id"), rows.text("visit_occurrence_id")
        origin = _concepts(rows, "admitted_from_concept_id").otherwise(rows.text("admitted_from_source_value"))
        # Some conversions give an admission the concept of the place where it began, such as the emergency room.
        admitted = np.isin(kind, known.INPATIENT_VISITS) | (origin.present & ~np.isin(kind, known.OUTPATIENT_VISITS))
        destination, written = rows.integers("discharged_to_concept_id"), rows.text("discharged_to_source_value")
        died = (destination == known.PATIENT_DIED) | written.matches("^(died|dead|expired|deceased)")
        home = np.isin(destination, known.HOME_DESTINATIONS) | written.matches("^home( health| or self|$)")
        outcome = np.select([died, end == MISSING, home, destination > 0], [DIED, UNKNOWN, HOME, ELSEWHERE], UNKNOWN)

        rows.add_admissions(start, end, outcome, admitted, id=visit)
        rows.add_events(started, "HOSPITAL_ADMISSION", [origin], where=admitted, admission=visit)
        in_icu = np.isin(kind, self.vocabulary.intensive_care)
        rows.add_icu_stays(start, end, in_icu, admission=visit)
        rows.add_events(started, "ICU_ADMISSION", where=in_icu, admission=visit)
        # That a visit did not become an admission is known only when it is over.
        ended = np.maximum(started, _day_end(rows, end))
        contact = _concepts(rows, "visit_concept_id").prefixed("VISIT")
        rows.add_events(ended, contact, where=~admitted & contact.present)

    def visit_detail(self, rows: Rows) -> None:
        started, visit = _known(rows), rows.text("visit_occurrence_id")
        rows.drop(
            "not in intensive care", ~np.isin(rows.integers("visit_detail_concept_id"), self.vocabulary.intensive_care)
        )
        rows.add_icu_stays(_written(rows, "start"), _written(rows, "end"), admission=visit)
        rows.add_events(started, "ICU_ADMISSION", [_concepts(rows, "visit_detail_concept_id")], admission=visit)

    def death(self, rows: Rows) -> None:
        time = _written(rows, "start")
        rows.add_deaths(np.where((time != MISSING) & (time % DAY == 0), time + DAY, time))

    def measurement(self, rows: Rows) -> None:
        code, settings = self._result_code(rows, "MEASUREMENT"), rows.settings
        is_vital_sign = code.lookup(pa.array(map(_is_vital_sign, code.values.to_pylist()), pa.bool_()), False)
        from_laboratory = ~is_vital_sign | np.isin(rows.integers("type"), known.LABORATORY_TYPES)
        is_culture = np.isin(rows.integers("concept"), self.vocabulary.cultures) | rows.text("source_value").matches(
            "culture"
        )
        delays = [microseconds(settings.culture_delay_hours), microseconds(settings.lab_delay_hours)]
        self._add_results(rows, code, np.select([is_culture, from_laboratory], delays, 0))

    def observation(self, rows: Rows) -> None:
        delay = np.isin(rows.integers("type"), known.LABORATORY_TYPES) * microseconds(rows.settings.lab_delay_hours)
        self._add_results(rows, self._result_code(rows, "OBSERVATION"), delay)

    def drug_exposure(self, rows: Rows) -> None:
        self._add(rows, self._code(rows, "DRUG"), _concepts(rows, "route_concept_id"))

    def procedure_occurrence(self, rows: Rows) -> None:
        self._add(rows, self._code(rows, "PROCEDURE"))

    def device_exposure(self, rows: Rows) -> None:
        self._add(rows, self._code(rows, "DEVICE"))

    def condition_occurrence(self, rows: Rows) -> None:
        """A diagnosis that is final, or has no hour, counts as billed whatever its type."""
        final = np.isin(rows.integers("condition_status_concept_id"), known.BILLING_STATUSES)
        self._add(rows, self._code(rows, "CONDITION"), billed=final | (_written(rows, "start") % DAY == 0))

    def _add_results(self, rows: Rows, code: Text, delay: NDArray[np.int64]) -> None:
        text = rows.text("value_as_string").otherwise(rows.text("value_source_value"))
        number, words = number_and_category(rows.numbers("value_as_number"), text)
        is_short = words.lookup(pc.less_equal(pc.utf8_length(words.values), _LONGEST_RESULT), False)
        operator = _named(rows.integers("operator_concept_id"), known.OPERATORS)
        words = words.where(is_short & np.isnan(number))
        result = operator.otherwise(_concepts(rows, "value_as_concept_id")).otherwise(words)
        abnormal = (number < rows.numbers("range_low")) | (number > rows.numbers("range_high"))
        self._add(rows, code, result, number=number, abnormal=abnormal, delay=delay)

    def _result_code(self, rows: Rows, domain: str) -> Text:
        unit = _named(rows.integers("unit_concept_id"), known.UNITS).otherwise(rows.text("unit_source_value"))
        unit = unit.otherwise(_concepts(rows, "unit_concept_id").map(_as_unit_name))
        return self._code(rows, domain, rows.integers("value_as_concept_id")).joined(unit)

    def _code(self, rows: Rows, domain: str, *other_concepts: NDArray[np.int64]) -> Text:
        """`DOMAIN//concept id`, or for a row that is not mapped, its source's own code. It drops the giveaways."""
        source = rows.text("source_value")
        is_loinc = pc.match_substring_regex(source.values, r"^\d{3,6}-\d$")
        own = source.map(
            lambda values: pc.if_else(is_loinc, values, pc.binary_join_element_wise("SOURCE", values, "//"))
        )
        code = _concepts(rows, "concept").otherwise(own).otherwise(_concepts(rows, "source_concept")).prefixed(domain)
        rows.drop("neither a concept nor a source value", ~code.present)

        concepts = np.stack([rows.integers("concept"), rows.integers("source_concept"), *other_concepts])
        keep = rows.settings.keep_codes
        vouched = code.matches(leaks.code_pattern(keep)) if keep else np.zeros(len(rows.kept), bool)
        for rule, by_source_value in leaks.giveaways(source.prefixed("CHART"), []):
            by_concept = np.isin(concepts, self.vocabulary.giveaways[rule]).any(axis=0)
            rows.drop(rule, (by_concept | by_source_value) & ~vouched)
        return code

    def _add(
        self,
        rows: Rows,
        code: Text,
        category: Text | None = None,
        *,
        number: NDArray[np.float64] | None = None,
        abnormal: Mask | bool = False,
        billed: Mask | bool = False,
        delay: NDArray[np.int64] | int = 0,
    ) -> None:
        happened = _known(rows)
        billed = billed | np.isin(rows.integers("type"), known.BILLING_TYPES)
        for name in ("concept", "source_concept"):
            billed |= np.isin(rows.integers(name), self.vocabulary.billed)
        if number is not None:
            billed &= np.isnan(number)  # No bill has a result, whatever type a conversion gives it.
        visit, flag = (
            rows.text("visit_occurrence_id"),
            Text.choose(None, abnormal=np.broadcast_to(abnormal, len(billed))),
        )
        if billed.any():
            rows.add_billed(code, billed, admission=visit, happened=happened)
        categories = [] if category is None else [category, flag]
        values = [] if number is None else [number]
        rows.add_events(happened + delay, code, categories, values, ~billed, happened=happened, admission=visit)


@lru_cache(1 << 16)
def _is_vital_sign(code: str) -> bool:
    try:
        match = ConceptMap([]).find(code)
    except DataError:  # in a unit that cannot be converted
        return False
    return match is not None and match.concept.kind == "vital"


def _written(rows: Rows, role: str) -> Times:
    """The datetime, which is optional, or else the date."""
    time, date = rows.integers(f"{role}_datetime"), rows.integers(f"{role}_date")
    has_more = (time % DAY == 0) & (date // DAY == time // DAY)  # the date, with measurement_time added
    return np.where((time == MISSING) | has_more, date, time)


def _known(rows: Rows) -> Times:
    """When each row's start was certainly past. It drops the rows without one."""
    time = _written(rows, "start")
    rows.drop(NO_TIME, time == MISSING)
    return _day_end(rows, time)


def _day_end(rows: Rows, time: Times) -> Times:
    """In OMOP, midnight means that the hour is unknown."""
    return known_times(time, (time % DAY == 0) & (time != MISSING), rows.settings.date_delay_hours)


def _concepts(rows: Rows, name: str) -> Text:
    """The concept 0 stands for "no matching concept"."""
    return rows.text(name).where(rows.integers(name) > 0)


def _named(ids: NDArray[np.int64], names: dict[int, str]) -> Text:
    positions = pc.index_in(ids, pa.array(list(names))).fill_null(-1).to_numpy()
    return Text(positions, pa.array(list(names.values())))


def _as_unit_name(ids: pa.Array) -> pa.Array:
    return pc.binary_join_element_wise("unit", ids, " ")
