"""Which split a patient belongs to."""

import hashlib
import math

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from hetev_core.errors import DataError

SPLITS = ("train", "tuning", "held_out")
DEFAULT_SHARES = (70.0, 10.0, 20.0)

Shares = tuple[float, float, float]


def parse_shares(text: str) -> Shares:
    try:
        train, tuning, held_out = map(float, text.split("/"))
    except ValueError:
        train = tuning = held_out = math.nan
    if not (train > 0 and tuning > 0 and held_out >= 0 and math.isclose(train + tuning + held_out, 100)):
        raise DataError(
            f"--split takes the percentages of train, tuning and held_out, such as 70/10/20, and got {text}. "
            "They add up to 100, and only held_out may be 0."
        )
    return train, tuning, held_out


def splits_of(ids: pa.Array, shares: Shares = DEFAULT_SHARES) -> pa.StringArray:
    """Each id's split. It depends on the id alone, so a patient stays put when others are added, on every machine."""
    position = positions_of(ids) * sum(shares)
    return pa.array(SPLITS).take(np.searchsorted([shares[0], shares[0] + shares[1]], position, side="right"))


def positions_of(ids: pa.Array) -> NDArray[np.float64]:
    """Each id's fixed place from 0 up to 1, from its SHA-256 sum. Splits and folds are stretches of that range."""
    texts = ids.cast(pa.string()).cast(pa.binary()).to_pylist()
    digests = b"".join([hashlib.sha256(text).digest() for text in texts])
    return np.frombuffer(digests, ">u4")[::8] / 2**32
