from collections import Counter

import pyarrow as pa
import pytest

from hetev_core.errors import DataError
from tests.beam_jobs.hospital import split_of
from tfrecords_spec.splits import SPLITS, parse_shares, splits_of


@pytest.mark.parametrize("text", ["70/10/20", "80/20/0"])
def test_shares_are_met(text):
    shares = parse_shares(text)
    counts = Counter(splits_of(pa.array(range(0, 20_000_000, 1000)), shares).to_pylist())
    assert [counts[split] / 200 for split in SPLITS] == pytest.approx(shares, abs=1)
    assert bool(counts["held_out"]) == bool(shares[2])


def test_a_patients_split_never_changes():
    # The SHA-256 sums of "1", "4", "6" and "2" begin 6b86, 4b22, e7f6 and d473.
    assert splits_of(pa.array([1, 4, 6, 2]), (40, 45, 15)).to_pylist() == ["tuning", "train", "held_out", "tuning"]
    assert splits_of(pa.array(map(str, range(200)))).to_pylist() == [split_of(subject) for subject in range(200)]


@pytest.mark.parametrize("text", ["70/30", "70/10/10", "100/0/0", "110/10/-20", "a/b/c", "nan/1/1"])
def test_bad_shares(text):
    with pytest.raises(DataError, match="70/10/20"):
        parse_shares(text)
