import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec import structs
from scipy.stats import norm

from tfrecords_spec.batch import padded, windows
from tfrecords_spec.blocks import sample_table
from tfrecords_spec.encoding import AGE, FIRST_CATEGORY, FIRST_TYPE, SEX, Encoder
from tfrecords_spec.timeline import HOUR, YEAR, Timeline, Timelines
from tfrecords_spec.vocabulary_fitting import default_min_count, fit_vocabulary

STRINGS = ["pulse", "rhythm", "rare", "sinus", "paced"]


def timeline(rows, subject_id=1, birth_time=-78 * YEAR, strings=STRINGS):
    """Rows are (hour, code, category, value)."""
    return Timeline(
        subject_id,
        birth_time,
        "M",
        strings,
        np.array([row[0] * HOUR for row in rows], np.int64),
        np.array([strings.index(row[1]) for row in rows], np.int32),
        np.array([[strings.index(row[2]) if row[2] else -1 for row in rows], [-1] * len(rows)], np.int32),
        np.array([[row[3] for row in rows], [np.nan] * len(rows)], np.float32),
    )


def block(patients, hour=0):
    times = np.full(len(patients), hour * HOUR)
    return Timelines.of(patients), sample_table(patient=np.arange(len(patients)), prediction_time=times)


def fit(patients, reach=2000, descriptions=None, together=True):
    blocks = [block(patients)] if together else [block([patient]) for patient in patients]
    return fit_vocabulary(lambda: blocks, descriptions or {}, reach)


PULSES = [(0, "pulse", None, value) for value in range(1, 1001)]
TRAINING = timeline([*PULSES, *[(0, "rhythm", "sinus", np.nan)] * 5, (0, "rhythm", "paced", 0), (0, "rare", None, 1)])
VOCABULARY = fit([TRAINING], descriptions={"pulse": "Heart rate"})
ENCODER = Encoder(VOCABULARY)
ROWS = st.lists(
    st.tuples(
        st.integers(-9, 9), st.sampled_from(STRINGS[:3]), st.sampled_from([None, *STRINGS[3:]]), st.floats(width=32)
    )
).map(lambda rows: sorted(rows, key=lambda row: row[0]))


def window(rows, hour, max_events=1000, **options):
    return padded(windows(ENCODER.encode(*block([timeline(rows, **options)], hour), max_events).samples, max_events))


def test_rare_types_and_categories_are_left_out():
    assert [(known.code, known.description) for known in VOCABULARY.types] == [("pulse", "Heart rate"), ("rhythm", "")]
    assert [(category.type, category.text) for category in VOCABULARY.categories] == [(1, "sinus")]


def test_the_threshold_is_the_papers_at_its_scale_and_shrinks_below():
    assert [default_min_count(events) for events in (10**3, 10**7, 4 * 10**8)] == [5, 200, 2500]


def test_events_outside_the_training_windows_shape_nothing():
    later = timeline([*PULSES, *[(1, "rare", None, 1)] * 9, *[(1, "pulse", None, 1e6)] * 900])
    assert fit([later]) == fit([timeline(PULSES)])


def test_the_order_and_blocks_of_patients_change_nothing():
    rng = np.random.default_rng(0)
    patients = [timeline([(0, "pulse", None, v) for v in rng.normal(size=900)], n) for n in range(4)]
    assert fit(patients) == fit(patients[::-1], together=False)


def test_values_become_normal_scores_of_their_training_rank():
    values = window([(0, "pulse", None, value) for value in (100, 500, 975, 2222221.7, -np.inf, np.nan)], 0)["value"]
    np.testing.assert_allclose(values[0, 2:, 0], [*norm.ppf([0.1, 0.5, 0.975]), 2.97, -2.97, np.nan], atol=0.03)


def test_a_window_is_age_sex_and_the_last_known_events():
    rows = [(1, "pulse", None, 5), (2, "rhythm", "paced", 0), (3, "rare", None, 0), (4, "rhythm", "sinus", 0)]
    batch = window([*rows, (5, "pulse", None, 5)], 4, max_events=4)
    assert batch["type"].tolist() == [[AGE, SEX, FIRST_TYPE + 1, FIRST_TYPE + 1]]
    assert batch["category"][0, :, 0].tolist() == [0, 2, 0, FIRST_CATEGORY]
    assert batch["hours"].tolist() == [[-2, -2, -2, 0]]
    assert batch["value"][0, 0, 0] == pytest.approx(1, abs=1e-3)


def test_a_hidden_age_is_capped():
    assert window([], 0, birth_time=-300 * YEAR)["value"][0, 0, 0] == pytest.approx((91 - 60) / 18)


@given(ROWS, ROWS, st.integers(-9, 9), st.integers(3, 12))
def test_later_events_and_the_order_of_strings_never_change_a_window(rows, others, hour, max_events):
    changed = [row for row in rows if row[0] <= hour] + [row for row in others if row[0] > hour]
    np.testing.assert_equal(window(rows, hour, max_events), window(changed, hour, max_events, strings=STRINGS[::-1]))


def test_spellings_of_one_code_count_together_under_the_commonest():
    def patient(number, code):
        return timeline([(0, code, None, number)] * 2, number, strings=[code])

    spellings = ["Heart rate", "HEART  RATE", "Heart rate", "Ｈeart rate."]
    (known,) = fit([patient(*each) for each in enumerate(spellings)]).types
    assert (known.code, known.patients, known.scales[0].values) == ("Heart rate", 4, [0, 1, 2, 3])


def test_a_vocabulary_fitted_on_exact_spellings_keeps_to_them():
    assert ENCODER.type_of("PULSE")
    assert not Encoder(structs.replace(VOCABULARY, folded=False)).type_of("PULSE")


@given(st.lists(ROWS, min_size=1, max_size=4), st.integers(-9, 9), st.integers(3, 12))
def test_a_patient_is_encoded_alike_alone_and_in_a_block(patients, hour, reach):
    timelines = [timeline(rows, number) for number, rows in enumerate(patients)]
    together = ENCODER.encode(*block(timelines, hour), reach).samples
    for number, rows in enumerate(patients):
        alone = ENCODER.encode(*block([timelines[number]], hour), reach).samples
        events = together.events[together.first[number] : together.end[number]]
        assert events.tobytes() == alone.events.tobytes()
        known = [row[0] * HOUR for row in rows if row[0] <= hour and row[1] != "rare"]
        assert events["time"].tolist() == known[2 - reach :]


def spelled(**means):
    """Thirty patients for each code, with two values each."""
    rng = np.random.default_rng(0)
    rows = [(code, rng.normal(mean, size=2)) for code, mean in means.items() for _ in range(30)]
    return [timeline([(0, code, None, v) for v in values], n, strings=[code]) for n, (code, values) in enumerate(rows)]


def test_like_spellings_whose_values_differ_stay_apart():
    vocabulary = fit([*spelled(Ca=9, CA=35, ca=9), timeline([(0, "Ca", None, 9)], 99, strings=["Ca"])])
    assert {known.code for known in vocabulary.types} == {"Ca", "CA"}
    assert [round(np.median(known.scales[0].values)) for known in vocabulary.types] == [9, 35]
    type_of = Encoder(vocabulary).type_of
    assert type_of("Ca") == type_of("ca") == type_of("cA") != type_of("CA") != 0


def test_a_rare_spelling_whose_values_differ_is_unknown():
    vocabulary = fit(spelled(Ca=9) + [timeline([(0, "CA", None, 500)], 90 + n, strings=["CA"]) for n in range(4)])
    assert [known.code for known in vocabulary.types] == ["Ca"]
    assert not Encoder(vocabulary).type_of("CA")
