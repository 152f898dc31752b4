"""Task files: what each key means, and what each mistake is told."""

from datetime import timedelta

import pytest

from beam_jobs.prediction import read_blocks
from hetev_core.errors import DataError
from hetev_core.task_files import built_in_names, built_in_task, find_task
from tests.beam_jobs.hospital import IV, ZERO, admission, pulse, write_mimic

DIED = "DEAD/EXPIRED"
ICU, HOSPITAL = 'unit = "icu_stay"', 'unit = "admission"'
LACTATE = 'concept = "lactate", above = 4, within_hours = 12'


def write_task(folder, outcome=LACTATE, predict="after_hours = 6", cohort=ICU):
    path = folder / "mine.toml"
    path.write_text(f"cohort = {{ {cohort} }}\npredict = {{ {predict} }}\noutcome = {{ {outcome} }}\n")
    return path


def lab(hours, value, item=50813, **more):
    return {"itemid": item, "charttime": hours, "storetime": hours + 3, "value": value, "valuenum": value} | more


@pytest.fixture
def labels(tmp_path):
    """Each prediction's hour, with None for an unknown label, False, or else the hour of the outcome."""

    def hours(time):
        return (time - ZERO) / timedelta(hours=1)

    def run(*parts, labs=(), admissions=None, left=30, chart=(), **named_parts):
        tables = {"admissions": admissions or [admission(0, 100)], "icustays": [{"intime": 0, "outtime": left}]}
        source = write_mimic(tmp_path / "source", IV, labevents=labs, chartevents=chart, **tables)
        task = find_task(write_task(tmp_path, *parts, **named_parts))
        rows = [row for _, table in read_blocks(source, task, {}) for row in table.to_pylist()]
        return {hours(row["prediction_time"]): row["boolean_value"] and hours(row["outcome_time"]) for row in rows}

    return run


def test_an_outcome_counts_after_the_prediction_and_up_to_the_spans_end_by_when_it_happened(labels):
    found = labels(predict="after_hours = 6, every_hours = 6", labs=[lab(18, 4.1), lab(25, 4), lab(40, None)])
    assert found == {6: 18, 12: 18, 18: False, 24: False, 30: None}


def test_a_gap_and_new_onset(labels):
    options = {"predict": "after_hours = 0, every_hours = 4, until_hours = 12", "labs": [lab(5, 9), lab(16, 1)]}
    assert labels(f"{LACTATE}, gap_hours = 2", **options) == {0: 5, 4: False, 8: False, 12: False}
    assert labels(f"{LACTATE}, new_onset = true", **options) == {0: 5, 4: 5}


def test_a_result_that_came_back_after_death_is_still_a_label(labels):
    assert labels(labs=[lab(9, 12)], admissions=[admission(0, 10, DIED)]) == {6: 9}


def test_a_rise_is_over_the_lowest_value_of_the_hours_before(labels):
    rise = 'concept = "creatinine", rise = 0.3, baseline_hours = 10, within_hours = 8'
    values = {1: 0.5, 12: 0.9, 15: 1.1, 22: 1.2, 30: 1.3}
    labs = [lab(hour, value, 50912) for hour, value in values.items()]
    assert labels(rise, "after_hours = 8, every_hours = 8", labs=labs) == {8: False, 16: 22, 24: False}


def test_units_are_converted_and_the_coma_scale_is_added_up(labels):
    fever = 'concept = "temperature", above = 38, within_hours = 12'
    assert labels(fever, chart=[pulse(7, 99, itemid=223761), pulse(8, 101, itemid=223761)]) == {6: 8}
    parts = [pulse(hour, score, itemid=item) for hour, score in [(7, 3), (9, 2)] for item in (220739, 223900, 223901)]
    assert labels('concept = "gcs", below = 9, within_hours = 12', chart=parts) == {6: 9}


def test_abnormal_goes_by_the_laboratorys_flag_and_for_vital_signs_by_the_usual_range(labels):
    labs = [lab(7, 9), lab(8, 1, flag="abnormal")]
    assert labels('concept = "lactate", abnormal = true', labs=labs) == {6: 8}
    assert labels('concept = "heart_rate", abnormal = true', chart=[pulse(7, 100), pulse(9, 101)]) == {6: 9}


def test_any_is_negative_only_once_every_condition_is_ruled_out(labels):
    either = 'any = [{ concept = "lactate", above = 4 }, { death = true }], within_hours = 10'
    found = labels(either, "after_hours = 1, every_hours = 9", labs=[lab(5, 1)], admissions=[admission(0, 28, DIED)])
    assert found == {1: False, 10: None, 19: 28}


def test_an_event_that_has_not_occurred_needs_the_records_to_go_on(labels):
    occurs, every = 'code = "LAB//7", within_hours = 10', "after_hours = 0, every_hours = 10"
    options = {"labs": [lab(3, 1, 7), lab(22, 1, 77)], "left": None}
    assert labels(occurs, every, admissions=[{"admittime": 0}], **options) == {0: 3, 10: False, 20: None}
    assert labels(occurs, every, HOSPITAL, admissions=[admission(0, 26)], **options) == {0: 3, 10: False, 20: False}


def test_readmission_is_unknown_where_the_source_ends_too_soon(labels):
    stays = [admission(start, start + 10, hadm_id=start) for start in (1, 731, 1500, 2300)]
    found = labels("readmission = true, within_hours = 720", 'at = "discharge"', HOSPITAL, admissions=stays)
    assert found == {11: 731, 741: False, 1510: False, 2310: None}


def test_a_long_stay_is_predicted_only_while_it_is_in_doubt(labels):
    assert labels("stay_over_hours = 20", "after_hours = 0, every_hours = 10") == {0: 20, 10: 20}
    assert labels("stay_over_hours = 30") == {6: False}


def test_a_stay_that_ends_in_the_year_9999_is_refused(labels):
    with pytest.raises(DataError, match="subject 1 would give over 100,000 samples"):
        labels(LACTATE, "after_hours = 0, every_hours = 1", HOSPITAL, admissions=[admission(1, "9999-12-31")])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"outcome": 'concept = "lactate", abve = 4'}, "no key outcome.abve. Did you mean above"),
        ({"predict": "after_hours = 6, within_hours = 2"}, "no key predict.within_hours. Move it to outcome"),
        ({"outcome": "any = [{ death = true, within_hours = 2 }]"}, r"outcome.any\[0\].within_hours. Move it"),
        ({"outcome": 'concept = "lactate", above = "4"'}, "outcome.above must be a number"),
        ({"outcome": "death = 1"}, "outcome.death must be true or false"),
        ({"cohort": 'unit = "icu"'}, 'cohort.unit must be "icu_stay"'),
        ({"cohort": "min_age = 18"}, "cohort.unit is missing"),
        ({"predict": "after_hours = -1"}, "predict.after_hours is -1"),
        ({"predict": "after_hours = nan"}, "predict.after_hours is nan"),
        ({"predict": "every_hours = 1"}, "predict needs after_hours"),
        ({"predict": "after_hours = 0, every_hours = 0"}, "predict.every_hours must be 0.05 or more"),
        ({"predict": 'after_hours = 1, at = "discharge"'}, "predict has both after_hours and at"),
        ({"outcome": "within_hours = 2"}, "outcome needs one of concept"),
        ({"outcome": 'death = true, concept = "lactate"'}, "both concept and death.*any"),
        ({"outcome": "death = true, above = 3"}, "outcome.above goes with concept or code"),
        ({"outcome": 'concept = "lactate", above = 2, below = 4'}, "Swap them"),
        ({"outcome": 'concept = "lactate", rise = 2'}, "needs baseline_hours"),
        ({"outcome": f"{LACTATE}, gap_hours = 12"}, "within_hours must be over 0 and over gap_hours"),
        ({"outcome": "readmission = true"}, "needs within_hours"),
        ({"outcome": "stay_over_hours = 6"}, "needs a smaller predict.after_hours"),
        ({"outcome": "death = True"}, r"not valid TOML.*line 3"),
    ],
)
def test_a_mistake_names_the_file_the_key_and_the_fix(tmp_path, change, message):
    with pytest.raises(DataError, match=rf"mine\.toml.*{message}"):
        find_task(write_task(tmp_path, **change))


def test_a_task_is_named_by_its_file_and_says_what_it_predicts(tmp_path):
    task = find_task(write_task(tmp_path))
    assert (task.name, task.outcome_name, len(task.cautions)) == ("mine", "lactate above 4", 1)


def test_the_built_in_tasks_that_look_back_from_the_future_say_so():
    marked = {name for name in built_in_names() if built_in_task(name).retrospective}
    assert marked == {"death", "death-paper", "potassium"}
    assert all("bedside" in built_in_task(name).cautions[0] for name in marked)
    with pytest.raises(DataError, match="Did you mean mortality-48h"):
        built_in_task("mortality")
