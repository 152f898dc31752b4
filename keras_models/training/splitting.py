"""Dividing a task's patients into train, tuning and held_out. No patient is ever in two."""

import hashlib
from dataclasses import dataclass, field, replace
from datetime import date

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from hetev_core.errors import DataError
from tfrecords_spec.blocks import prediction_times
from tfrecords_spec.splits import DEFAULT_SHARES, SPLITS, parse_shares, positions_of, splits_of

TRAIN, TUNING, HELD_OUT, LEFT_OUT = 0, 1, 2, -1
_TUNING_SHARE = DEFAULT_SHARES[TUNING] / (DEFAULT_SHARES[TRAIN] + DEFAULT_SHARES[TUNING])
_HELD_OUT_SHARE = DEFAULT_SHARES[HELD_OUT] / 100
_NAMES = {"training": "train", "val": "tuning", "valid": "tuning", "validation": "tuning", "test": "held_out"}


@dataclass(frozen=True, eq=False)
class Division:
    """Each patient's position in SPLITS, or LEFT_OUT."""

    description: str  # in words; empty for the lake's default
    subject_id: pa.StringArray  # distinct
    split: NDArray[np.int8]
    held_out_from: int | None = None  # nothing is learned from samples at this time or later
    held_out_sites: list[str] = field(default_factory=list)  # only samples at these are held out
    remarks: list[str] = field(default_factory=list)

    def of_samples(self, subject_id: pa.Array, samples: pa.Table) -> NDArray[np.int8]:
        """Each sample's split. `subject_id` is that of the block's timelines, or of the samples themselves."""
        split = self.split[pc.index_in(subject_id, self.subject_id).to_numpy()]
        if "patient" in samples.column_names:
            split = split[samples["patient"].to_numpy()]
        if self.held_out_from is not None:
            split[(split != HELD_OUT) & (prediction_times(samples) >= self.held_out_from)] = LEFT_OUT
        if self.held_out_sites:
            split[(split == HELD_OUT) & ~_at_sites(samples, self.held_out_sites)] = LEFT_OUT
        return split


def divide(samples: pa.Table, split: str | None = None) -> Division:
    """Divides the patients of `Lake.samples` as the option `--split` says, or else as the lake does."""
    ids = samples["subject_id"].combine_chunks().dictionary_encode()
    subjects, subject = ids.dictionary, ids.indices.to_numpy()
    if split is None:
        default = np.empty(len(subjects), np.int8)
        default[subject] = _numbered(samples["split"])
        return Division("", subjects, default)
    kind, _, detail = (part.strip() for part in split.partition(":"))
    if kind.lower() == "date":
        return _by_date(samples, subjects, subject, detail)
    if kind.lower() == "site":
        return _by_site(samples, subjects, subject, detail)
    if "/" not in split:
        raise DataError(
            f"--split takes percentages such as 70/10/20, date, date:2023-01-01, site or site:NAME, and got {split}."
        )
    shares = parse_shares(split)
    described = "/".join(f"{share:g}" for share in shares)
    return Division(f"at random by patient, {described}", subjects, _numbered(splits_of(subjects, shares)))


def divide_as_listed(samples: pa.Table, listed: pa.Table, name: str) -> Division:
    """Divides the patients as a table of text subject_id and split says. Those whom it does not name are left out."""
    spelled = [(text or "").strip().lower().replace("-", "_").replace(" ", "_") for text in listed["split"].to_pylist()]
    splits = [_NAMES.get(text, text) for text in spelled]
    if strange := sorted(set(splits) - set(SPLITS)):
        raise DataError(f"{name} has the split {strange[0]!r}. A split is train, tuning or held_out.")
    distinct = pa.table({"subject_id": listed["subject_id"].cast(pa.string()), "split": pa.array(splits, pa.string())})
    distinct = distinct.drop_null().group_by(["subject_id", "split"]).aggregate([]).sort_by("subject_id")
    ids = distinct["subject_id"].combine_chunks()
    if len(twice := ids[1:].filter(pc.equal(ids[1:], ids[:-1]))):
        raise DataError(f"{name} puts subject {twice[0]} in two splits. A patient belongs to one.")
    subjects = samples["subject_id"].unique().sort()
    row = pc.index_in(subjects, ids)
    if row.null_count == len(subjects):
        raise DataError(f"{name} names none of the task's patients, whose ids are like {subjects[0]}.")
    split = np.append(_numbered(distinct["split"]), np.int8(LEFT_OUT))[row.fill_null(-1).to_numpy()]
    remarks = [f"Patients left out because {name} does not name them: {row.null_count:,}."] if row.null_count else []
    digest = hashlib.sha256(split.tobytes()).hexdigest()[:8]
    return Division(f"as listed in a table (checksum {digest})", subjects, split, remarks=remarks)


def fold(division: Division, number: int, folds: int) -> Division:
    """Holds out one of so many folds, counted from 1. Number 0 holds out none."""
    fold_of = (positions_of(division.subject_id) * folds).astype(int) + 1
    split = _with_tuning(division.subject_id, held_out=fold_of == number)
    return replace(division, description=f"fold {number} of {folds}", split=split)


def _by_date(samples: pa.Table, subjects: pa.Array, subject: NDArray[np.int32], detail: str) -> Division:
    earliest = np.full(len(subjects), np.iinfo(np.int64).max)
    np.minimum.at(earliest, subject, prediction_times(samples))
    latest_fifth = np.datetime64(int(np.quantile(earliest, 1 - _HELD_OUT_SHARE)), "us")
    try:
        day = np.datetime64(date.fromisoformat(detail)) if detail else latest_fifth.astype("datetime64[D]")
    except ValueError:
        raise DataError(f"--split date: takes a date such as 2023-01-01, and got {detail}.") from None
    cut = int(day.astype("datetime64[us]").astype(np.int64))
    if not earliest.min() < cut <= earliest.max():
        first, last = (
            np.datetime64(int(time), "us").astype("datetime64[D]") for time in (earliest.min(), earliest.max())
        )
        raise DataError(f"A split at {day} divides nobody: patients' first predictions run from {first} to {last}.")
    description = f"by date, holding out the patients first seen on or after {day}"
    return Division(description, subjects, _with_tuning(subjects, earliest >= cut), held_out_from=cut)


def _by_site(samples: pa.Table, subjects: pa.Array, subject: NDArray[np.int32], detail: str) -> Division:
    sites = samples["site"].drop_null().unique().sort()
    if len(sites) < 2:
        raise DataError(f"--split site needs samples from two sites or more, and this task has {len(sites)}.")
    known = sites.to_pylist()
    if not detail:
        count = max(1, round(len(sites) * _HELD_OUT_SHARE))
        chosen = sites.take(np.argsort(positions_of(sites))[-count:]).to_pylist()
    else:
        chosen = [detail] if detail in known else [site.strip() for site in detail.split(",")]
    if strange := [site for site in chosen if site not in known]:
        raise DataError(f"This task has no site {strange[0]!r}. Its sites include: {', '.join(known[:20])}.")
    held_out = np.zeros(len(subjects), bool)
    held_out[subject[_at_sites(samples, chosen)]] = True
    description = f"by site, holding out {', '.join(sorted(chosen))}"
    return Division(description, subjects, _with_tuning(subjects, held_out), held_out_sites=chosen)


def _with_tuning(subjects: pa.Array, held_out: NDArray[np.bool_]) -> NDArray[np.int8]:
    """Of the patients who are not held out, an eighth go to tuning."""
    # The later digits of a patient's position, so that tuning has nothing to do with folds.
    tuning = positions_of(subjects) * 2**16 % 1 < _TUNING_SHARE
    return np.select([held_out, tuning], [HELD_OUT, TUNING], TRAIN).astype(np.int8)


def _at_sites(samples: pa.Table, sites: list[str]) -> NDArray[np.bool_]:
    return pc.is_in(samples["site"], pa.array(sites)).to_numpy()


def _numbered(names: pa.Array) -> NDArray[np.int8]:
    return pc.index_in(names, pa.array(SPLITS)).to_numpy().astype(np.int8)
