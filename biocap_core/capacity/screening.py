"""Getting a data set ready to measure: who can be used, in what order, and what looks wrong."""

import hashlib
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from biocap_core.capacity.outliers import outlying_rows
from biocap_core.computed import rows_at
from biocap_core.data import Provenance, SampleSet
from biocap_core.errors import InputError
from biocap_core.parallel import row_blocks

# A list of a million distractors would be most of a report, and tell nothing.
MOST_PEOPLE_LISTED = 10_000


@dataclass(frozen=True, eq=False)
class Screened:
    """The samples in order, and an account of those that no model is fitted to.

    Attributes
    ----------
    everyone
        All the samples, for the matchers that need no training. Their order depends on their
        values alone, except that each person's enrolled sample stays first. Names and row order
        then change no result.
    samples
        The samples in that order, without the ``outliers`` and the ``single`` people.
    single
        People with one sample, which shows no noise.
    outliers
        Samples that lie far from all the others, by name. One would outweigh the rest in a fit.
    duplicates
        Groups of identical samples, by file or by row. They are kept.
    constant_features
        How many features never vary.
    telltales
        The features, from 0, that number the rows or the people, and so measure nothing.
    """

    everyone: SampleSet
    samples: SampleSet
    single: tuple[str, ...]
    outliers: tuple[str, ...]
    duplicates: tuple[tuple[str, ...], ...]
    constant_features: int
    telltales: tuple[int, ...] = ()

    @cached_property
    def repeated(self) -> SampleSet:
        """The people with two samples or more, outliers included: those whom PLDA searches."""
        person = self.everyone.person
        if not self.outliers:
            return self.samples
        return _for_a_fit(self.everyone.take(np.bincount(person)[person] > 1))

    @property
    def provenance(self) -> Provenance:
        """The samples' provenance, with what was left out here, and the set's name on each item."""
        read = self.samples.provenance
        how = "so is in the searches, but in no fitted model"
        listed = self.single if len(self.single) <= MOST_PEOPLE_LISTED else ()
        if self.single and not listed:
            read = read.with_notes(
                f"{self.samples.name}: {len(self.single):,} people have only one sample, so are in "
                "the searches, but in no fitted model. They are too many to list."
            )
        unfitted = [(f"person {person}", f"has only one sample, {how}") for person in listed]
        unfitted += [(name, f"lies far from all the others, {how}") for name in self.outliers]
        left_out = [
            (f"{self.samples.name}: {what}", why) for what, why in (*read.left_out, *unfitted)
        ]
        return replace(read, left_out=tuple(left_out))


def screen(samples: SampleSet, seek_outliers: bool = True) -> Screened:
    """Put samples in a fixed order, and set aside those that no model should be fitted to.

    Parameters
    ----------
    samples : SampleSet
        Features of shape (samples, r). Two people or more need a second sample.
    seek_outliers : bool
        Whether to set aside samples that lie far from all the others.

    Returns
    -------
    Screened
        The ``samples`` to fit, ``everyone`` to search, and what was found: ``single`` people,
        ``outliers``, ``duplicates``, ``constant_features``, and ``telltales`` that number the rows
        or the people.

    Examples
    --------
    >>> screened = screen(SampleSet([[1.0], [1.5], [3.0], [3.5], [2.0]], list("aabbc")))
    >>> screened.single, screened.samples.identities, screened.everyone.identities
    (('c',), 2, 3)
    """
    features, person = samples.features, samples.person
    is_outlier = outlying_rows(features) if seek_outliers else np.zeros(len(person), bool)
    is_outlier &= np.sum(np.bincount(person, ~is_outlier) > 1) >= 2  # A fit needs two people.
    counts = np.bincount(person, ~is_outlier)
    repeated = np.sum(counts > 1)
    if repeated < 2:
        raise InputError(
            f"{samples.name}: too few people: {repeated} of {samples.identities:,} have a "
            "second sample, and it takes 2 or more to measure the noise"
        )
    usable = samples.take(~is_outlier) if is_outlier.any() else samples
    order = order_by_values(usable)
    ordered = _for_a_fit(usable.take(order[np.bincount(usable.person)[usable.person[order]] > 1]))
    is_everyone = len(ordered.labels) == len(person) and samples.is_enrolled is None
    is_telltale = constant_within_people(features, person)[1] | counts_rows(features)
    return Screened(
        ordered
        if is_everyone
        else samples.take(order_by_values(samples) if is_outlier.any() else order),
        ordered,
        tuple(samples.labels[samples.enrolled_rows[np.bincount(person) == 1]].tolist()),
        tuple(_sample_name(samples, row) for row in np.flatnonzero(is_outlier).tolist()),
        _duplicates(samples),
        int(np.sum(features.min(axis=0) == features.max(axis=0))),
        tuple(np.flatnonzero(is_telltale).tolist()),
    )


def _for_a_fit(samples: SampleSet) -> SampleSet:
    """A fit uses every sample alike, whichever are enrolled, and needs them all in memory."""
    if samples.is_enrolled is None and isinstance(samples.features, np.ndarray):
        return samples
    return replace(samples, features=np.asarray(samples.features), is_enrolled=None)


def order_by_values(samples: SampleSet) -> np.ndarray:
    """The rows person by person, each enrolled sample first, and otherwise by their values."""
    features, person = samples.features, samples.person
    mean = features.sum(axis=0, dtype=float) / len(features)
    blocks = row_blocks(*features.shape)
    spread = np.concatenate([np.square(features[rows] - mean).sum(axis=1) for rows in blocks])
    # Single precision hides the last bits, which differ with the order of the rows.
    spread = (spread / (spread.mean() or 1)).astype(np.float32)
    is_probe = np.isin(np.arange(len(person)), samples.probe_rows)
    return np.lexsort((spread, is_probe, person, np.bincount(person, spread)[person]))


def constant_within_people(features: np.ndarray, person: np.ndarray) -> tuple[np.ndarray, ...]:
    """Masks of the features that never vary within a person, and of those that also name them.

    Both are empty if no feature varies within a person, or if too few people could show it.
    """
    enrolled = np.unique(person, return_index=True)[1]
    fixed = np.arange(features.shape[1])
    others = np.flatnonzero(enrolled[person] != np.arange(len(person)))
    for block in row_blocks(len(others), features.shape[1]):
        values, first = (
            rows_at(features, at) for at in (others[block], enrolled[person[others[block]]])
        )
        fixed = fixed[(values == first).all(axis=0)[fixed]]
        if not len(fixed):
            break
    is_fixed, is_telling = np.zeros((2, features.shape[1]), dtype=bool)
    if 0 < len(fixed) < features.shape[1] and np.sum(np.bincount(person) > 1) >= 4:
        is_fixed[fixed] = True
        blocks = row_blocks(len(enrolled), features.shape[1])
        in_order = np.concatenate([rows_at(features, enrolled[b])[:, fixed] for b in blocks])
        in_order.sort(axis=0)
        is_telling[fixed] = np.diff(in_order, axis=0).all(axis=0)
    return is_fixed, is_telling


def counts_rows(features: np.ndarray) -> np.ndarray:
    """A mask of the features that are row numbers: whole, and rising or a shuffled 1, 2, 3…"""
    counts = np.zeros(features.shape[1], dtype=bool)
    start, is_possible = features[:50], np.empty_like(counts)
    for columns in row_blocks(*start.shape[::-1]):
        first = np.sort(start[:, columns].astype(float), axis=0)
        is_whole = (first == np.floor(first)).all(axis=0)
        is_possible[columns] = is_whole & np.diff(first, axis=0).all(axis=0)
    for place in np.flatnonzero(is_possible) if len(features) >= 8 else ():
        values = features[:, place].astype(float)
        counts[place] = (np.diff(values) >= 1).all() or (np.diff(np.sort(values)) == 1).all()
    return counts


def _duplicates(samples: SampleSet) -> tuple[tuple[str, ...], ...]:
    first_rows: dict[bytes, int] = {}
    copies: dict[int, list[int]] = {}
    for rows in row_blocks(*samples.features.shape):
        block = np.ascontiguousarray(samples.features[rows])
        # Vectors of zeros are failures, and no copies of one another.
        for place in np.flatnonzero(block.any(axis=1)).tolist():
            row = rows.start + place
            first = first_rows.setdefault(hashlib.sha256(block[place].data).digest(), row)
            if first != row:
                copies.setdefault(first, [first]).append(row)
    repeated = sorted(copies.values())
    return tuple(tuple(_sample_name(samples, row) for row in rows) for rows in repeated)


def _sample_name(samples: SampleSet, row: int) -> str:
    if samples.sample_names:
        return samples.sample_names[row]
    number = row + 1 if samples.row_numbers is None else samples.row_numbers[row]
    return f"sample {number} (of {samples.labels[row]})"
