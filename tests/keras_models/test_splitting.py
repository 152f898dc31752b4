import numpy as np
import pyarrow as pa
from hypothesis import assume, given
from hypothesis import strategies as st

from keras_models.training.splitting import HELD_OUT, LEFT_OUT, TUNING, divide, fold

ROWS = st.lists(st.tuples(st.integers(0, 30), st.integers(0, 20), st.sampled_from("ABC")), min_size=2, max_size=80)


def samples_of(rows):
    """Rows are (subject, day of January 2020 from 0, site)."""
    subject, day, site = map(np.array, zip(*rows, strict=True))
    time = (np.datetime64("2020-01-01") + day).astype("datetime64[us]")
    columns = {"subject_id": subject.astype(str), "prediction_time": time, "site": site, "split": ["train"] * len(day)}
    return pa.table(columns), subject, day, site


def split_of_each(samples, subject, option):
    split = divide(samples, option).of_samples(samples["subject_id"], samples)
    used = split != LEFT_OUT
    assert len(set(zip(subject[used], split[used], strict=True))) == len(set(subject[used])) == len(set(subject))
    return split[used] == HELD_OUT, used


@given(ROWS)
def test_by_date_nothing_is_learned_from_the_held_out_period(rows):
    samples, subject, day, _ = samples_of(rows)
    assume(set(subject[day < 10]) not in (set(), set(subject)))
    held_out, used = split_of_each(samples, subject, "date:2020-01-11")
    assert (held_out == (day[used] >= 10)).all()


@given(ROWS)
def test_by_site_nothing_is_learned_from_the_held_out_site(rows):
    samples, subject, _, site = samples_of(rows)
    assume({"A", "B"} <= set(site))
    held_out, used = split_of_each(samples, subject, "site:B")
    assert (held_out == (site[used] == "B")).all()


def test_each_patient_is_in_one_fold_and_every_fold_has_tuning_patients():
    division = divide(samples_of([(subject, 0, "A") for subject in range(4000)])[0])
    splits = np.array([fold(division, number, 8).split for number in range(1, 9)])
    assert ((splits == HELD_OUT).sum(0) == 1).all()
    np.testing.assert_allclose((splits == TUNING).mean(1), 7 / 64, atol=0.02)
