"""The two containers: `SampleSet` for capacity and `ScoreSet` for fusion."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Protocol

import numpy as np
from numpy.typing import ArrayLike

from biocap_core.computed import ComputedScores
from biocap_core.errors import InputError
from biocap_core.parallel import row_blocks

if TYPE_CHECKING:
    from biocap_core.trials import Trials

Kind = Literal["scores", "distances", "ranks"]

# Matchers write the largest float32 or float64, of either sign, for a comparison that failed. In a
# text file, it comes rounded to six digits or more.
_FAILURE_VALUES = [
    float(f"{np.finfo(kind).max:.{digits}g}")
    for kind in (np.float32, np.float64)
    for digits in range(6, 18)
]
# No finite value of a smaller magnitude is one of those.
_FAILURE_LOWER_BOUND = 1e38
# A new probe's list that names this share of its candidates is a full search with some failures.
NEARLY_ALL = 0.9
#: The arrays of a `SampleSet` that have an item for each sample, or are None.
OPTIONAL_BY_SAMPLE = ("groups", "is_enrolled", "settings", "masks", "is_failed")


@dataclass(frozen=True)
class Provenance:
    """Where a container came from, for the report's account of what was read.

    Attributes
    ----------
    inputs
        SHA-256 of each file or folder read, by its path as the user gave it.
    notes
        Whole sentences on how the input was read, and on anything in it that needs care.
    left_out
        ``(what, why)`` for each file or person that was not used.
    simulated
        Whether a simulator made the data.
    compared
        Who was compared with whom, if a reader worked that out: a sentence for scores, and for
        samples the clause on any that were left out.
    protocols
        The application's record of how each input was read, which a saved model remembers.
    """

    inputs: Mapping[str, str] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    left_out: tuple[tuple[str, str], ...] = ()
    simulated: bool = False
    compared: str = ""
    protocols: tuple[Any, ...] = ()

    def with_notes(self, *notes: str) -> Provenance:
        """A copy with ``notes`` added after the existing ones."""
        return replace(self, notes=(*self.notes, *notes))


def failures_as_nan(scores: np.ndarray) -> np.ndarray:
    """Higher-is-better ``scores`` as floats, with NaN for each comparison that failed.

    This is the one definition of a failure: NaN, −inf, or the extreme of a float type. The
    result is float32 if that holds the values exactly, and may be ``scores`` itself.
    """
    scores = scores.astype(np.result_type(scores.dtype, np.float32), copy=False)
    # A sum of squares is the quickest way to see that nothing failed.
    flat = scores.ravel(order="K")
    with np.errstate(all="ignore"):
        if float(flat @ flat) < _FAILURE_LOWER_BOUND**2:
            return scores
        # Most failures are NaN already.
        if max(np.fmax.reduce(flat), -np.fmin.reduce(flat)) < _FAILURE_LOWER_BOUND:
            return scores
        is_failed = ~(np.abs(scores) < _FAILURE_LOWER_BOUND) & (scores != np.inf)
        large = scores[is_failed]
        is_failed[is_failed] = ~np.isfinite(large) | np.isin(
            np.abs(large), np.array(_FAILURE_VALUES, scores.dtype)
        )
    return np.where(is_failed, np.nan, scores)


def is_missing(values: np.ndarray) -> np.ndarray:
    """A mask of the values that are None or NaN, or pandas' own kinds of those."""

    def is_absent(value: object) -> bool:
        try:
            return value is None or bool(value != value)
        except TypeError:  # pandas' NA is neither equal nor unequal to itself.
            return True

    if values.dtype != object:
        return values != values
    return np.fromiter(map(is_absent, values.flat), bool, values.size).reshape(values.shape)


def as_array(values: ArrayLike, name: str) -> np.ndarray:
    """A user's numbers as an array, with NaN for any that are masked or missing."""
    try:
        # NumPy's own conversion drops the masks of a list's rows.
        has_masks = isinstance(values, list | tuple) and any(map(np.ma.isMaskedArray, values))
        array = np.ma.stack(values) if has_masks else np.asanyarray(values)  # type: ignore[arg-type]
        if array.dtype == object:
            array = np.ma.filled(array, np.nan) if np.ma.isMaskedArray(array) else array
            array = np.where(is_missing(array), np.nan, array).astype(float)
    except (ValueError, TypeError):
        raise InputError(f"{name}: must hold numbers alone, in rows of one length") from None
    if np.ma.is_masked(array):
        return np.ma.filled(array.astype(float), np.nan)
    return np.ma.getdata(array) if np.ma.isMaskedArray(array) else array


def first_seen_codes(labels: ArrayLike) -> np.ndarray:
    """Number the distinct labels 0, 1, 2… in the order in which they first appear."""
    listed = np.asarray(labels).tolist()
    numbers = {label: number for number, label in enumerate(dict.fromkeys(listed))}
    return np.fromiter(map(numbers.__getitem__, listed), np.intp, len(listed))


def turns(person: np.ndarray) -> np.ndarray:
    """For each row, how many earlier rows show the same person.

    Parameters
    ----------
    person : ndarray of int, shape (rows,)
        Each row's person, numbered from 0.

    Examples
    --------
    >>> turns(np.array([0, 1, 0, 0])).tolist()
    [0, 0, 1, 2]
    """
    counts, turn = np.bincount(person), np.empty(len(person), int)
    starts = np.repeat(np.cumsum(counts) - counts, counts)
    turn[np.argsort(person, kind="stable")] = np.arange(len(person)) - starts
    return turn


def rows_by_person(person: np.ndarray) -> list[np.ndarray]:
    """The rows of person 0, 1, 2…, each in rising order, from ``person[row]``."""
    return np.split(np.argsort(person, kind="stable"), np.cumsum(np.bincount(person))[:-1])


@dataclass(frozen=True, eq=False)
class SampleSet:
    """Feature vectors with the person that each belongs to.

    A person's first row is enrolled, and the others are probes, unless ``is_enrolled`` says which.

    Attributes
    ----------
    features : ndarray, shape (samples, r)
        Finite numbers of any real dtype. An image is one row of pixels.
    labels : ndarray of str, shape (samples,)
        The person in each row.
    name
        What reports call the set.
    image_shape
        ``(height, width)`` if the rows are images.
    sample_names
        Each row's ID, or its file relative to the folder or manifest read; empty if it has none.
    image_folder
        Where those files are, for an encoder that wants their colours.
    feature_names
        The headers of a table's columns; empty if it had none.
    groups : ndarray of str, shape (samples,), or None
        The group that each row is in, such as its site, or ``""``.
    row_numbers : ndarray of int, shape (samples,), or None
        Where each row stood in the input, from 1, if some were moved or left out.
    is_enrolled : ndarray of bool, shape (samples,), or None
        Which rows are the gallery. A person may have several there, or none.
    pool
        How a person's several enrolled samples score: by their ``"best"``, or as their ``"mean"``.
    settings : ndarray of str, shape (samples,), or None
        The camera or session of each row. Mates that share it are not compared.
    masks : ndarray, shape (samples, r), or None
        For binary codes, which bits are valid.
    is_failed : ndarray of bool, shape (samples,), or None
        The rows that could not be encoded. Their features are stand-ins, and never scored.
    Examples
    --------
    >>> from biocap_core import SampleSet
    >>> samples = SampleSet([[1.0, 0.1], [0.9, 0.2], [0.0, 1.0]], ["ann", "ann", "bob"])
    >>> samples.identities, samples.enrolled_rows.tolist(), samples.probe_rows.tolist()
    (2, [0, 2], [1])
    """

    features: np.ndarray
    labels: np.ndarray
    name: str = "samples"
    image_shape: tuple[int, int] | None = None
    provenance: Provenance = field(default_factory=Provenance)
    sample_names: tuple[str, ...] = ()
    image_folder: Path | None = None
    feature_names: tuple[str, ...] = ()
    groups: np.ndarray | None = None
    row_numbers: np.ndarray | None = None
    is_enrolled: np.ndarray | None = None
    pool: str = "best"
    settings: np.ndarray | None = None
    masks: np.ndarray | None = None
    is_failed: np.ndarray | None = None

    def __post_init__(self) -> None:
        features = np.asarray(as_array(self.features, self.name))
        labels = np.asarray(self.labels)
        unnamed = np.flatnonzero(is_missing(np.asarray(self.labels, dtype=object)))
        if unnamed.size:
            raise InputError(f"{self.name}: the label of sample {unnamed[0] + 1} is missing")
        labels = labels.astype(str)
        if features.ndim != 2 or features.size == 0 or features.dtype.kind not in "biuf":
            raise InputError(
                f"{self.name}: features must be real numbers of shape (samples, features), "
                f"not {features.dtype} of shape {features.shape}"
            )
        if labels.shape != features.shape[:1]:
            raise InputError(
                f"{self.name}: {len(features)} samples need as many labels, "
                f"not an array of shape {labels.shape}"
            )
        if not (np.isfinite(features.min()) and np.isfinite(features.max())):
            row, column = np.argwhere(~np.isfinite(features))[0]
            raise InputError(
                f"{self.name}: feature {column + 1} of sample {row + 1} "
                f"(person {str(labels[row])!r}) is missing or infinite; mend or remove that sample"
            )
        object.__setattr__(self, "features", features)
        object.__setattr__(self, "labels", labels)
        for name in ("is_enrolled", "is_failed", "settings", "masks"):
            if getattr(self, name) is not None:
                values = np.asarray(getattr(self, name), bool if name.startswith("is_") else None)
                if values.shape != (features if name == "masks" else labels).shape:
                    raise InputError(
                        f"{self.name}: {name} has the shape {values.shape}, which does not fit "
                        f"features of shape {features.shape}"
                    )
                object.__setattr__(self, name, values)

    @cached_property
    def person(self) -> np.ndarray:
        """Each row's person as 0…M−1, in order of first appearance; shape (samples,)."""
        return first_seen_codes(self.labels)

    @cached_property
    def enrolled_rows(self) -> np.ndarray:
        """The first row of person 0, 1, …, which is enrolled by default; shape (M,)."""
        return np.unique(self.person, return_index=True)[1]

    @property
    def gallery_rows(self) -> np.ndarray:
        """Every row that is enrolled; shape (entries,)."""
        return self.enrolled_rows if self.is_enrolled is None else np.flatnonzero(self.is_enrolled)

    @cached_property
    def probe_rows(self) -> np.ndarray:
        """Every row that is not enrolled; shape (samples − entries,)."""
        return np.setdiff1d(np.arange(len(self.labels)), self.gallery_rows)

    @property
    def identities(self) -> int:
        """M, the number of people."""
        return len(self.enrolled_rows)

    @property
    def ids(self) -> np.ndarray:
        """Each row's name or, if it has none, its number from 1; shape (samples,)."""
        return np.array(self.sample_names or self._numbers).astype(str)

    @property
    def _numbers(self) -> np.ndarray:
        return np.arange(1, len(self.labels) + 1) if self.row_numbers is None else self.row_numbers

    def take(self, rows: ArrayLike) -> SampleSet:
        """The set of these rows alone, given as indices or a mask."""
        rows = np.asarray(rows)
        names = tuple(np.array(self.sample_names, dtype=object)[rows]) if self.sample_names else ()
        optional: dict[str, Any] = {
            name: getattr(self, name)[rows]
            for name in OPTIONAL_BY_SAMPLE
            if getattr(self, name) is not None
        }
        return replace(
            self,
            features=self.features[rows],
            labels=self.labels[rows],
            sample_names=names,
            row_numbers=self._numbers[rows],
            **optional,
        )


class Matrix(Protocol):
    """What gives its values as an array does, though it may work them out only when asked."""

    @property
    def shape(self) -> tuple[int, ...]: ...
    @property
    def ndim(self) -> int: ...
    @property
    def size(self) -> int: ...
    @property
    def dtype(self) -> np.dtype: ...
    def __getitem__(self, index: Any, /) -> np.ndarray: ...


@dataclass(frozen=True, eq=False)
class Matcher:
    """One matcher's output, as a full matrix or as a candidate list for each probe.

    Attributes
    ----------
    values : ndarray, shape (probes, gallery) or (probes, depth)
        Scores, distances or ranks as the matcher gave them. It may be memory-mapped or any other
        `Matrix`, and is read only through `read`, which applies `failures_as_nan`.
    columns : ndarray of int, shape (probes, depth), or None
        For candidate lists, the gallery column of each value, in any order, with −1 in unused
        slots. A column that is absent was *not listed*; one that is present with NaN *failed*.
        A row with no entry at all is a failed search.
    kind
        ``"scores"`` (higher is better), ``"distances"`` or ``"ranks"`` (lower is better).
    left_out
        How many cells of a full matrix are NaN by the protocol, and so are no failures.
    """

    name: str
    values: Matrix
    columns: np.ndarray | None = None
    kind: Kind = "scores"
    left_out: int = 0

    def __post_init__(self) -> None:
        if self.values.ndim != 2 or self.values.size == 0 or self.values.dtype.kind not in "biuf":
            raise InputError(
                f"{self.name}: scores must be real numbers of shape (probes, gallery), "
                f"not {self.values.dtype} of shape {self.values.shape}"
            )
        if self.columns is not None and self.columns.shape != self.values.shape:
            raise InputError(f"{self.name}: each listed value needs one gallery column")

    @property
    def depth(self) -> int | None:
        """The length k of the longest candidate list, or None for a full matrix."""
        return None if self.columns is None else self.columns.shape[1]

    def take(self, rows: np.ndarray) -> Matcher:
        """The matcher of these probes alone, with its values in memory."""
        columns = None if self.columns is None else self.columns[rows]
        return replace(self, values=self.values[rows], columns=columns)

    def read(self, rows: slice | np.ndarray = slice(None), *, copy: bool = True) -> np.ndarray:
        """These probes' values: higher is better, and NaN where there is no score.

        Without ``copy``, the result may be the matcher's own array, and must not be changed.
        """
        stored = self.values[rows]
        copy = copy or self.columns is not None or self.kind != "scores"
        scores = np.array(stored, np.result_type(stored.dtype, np.float32), copy=copy or None)
        if self.columns is not None:
            scores[self.columns[rows] < 0] = np.nan
        scores = failures_as_nan(scores if self.kind == "scores" else np.negative(scores, scores))
        if np.fmax.reduce(scores, axis=None) == np.inf:
            if self.kind == "scores":
                raise InputError(
                    f"{self.name}: a score of +inf could be a perfect match or a failed "
                    "comparison; write a finite score, or pass `failed=inf`, or "
                    f"`distance={self.name}` if these are distances"
                )
            scores[scores == np.inf] = np.nan  # No real distance is −inf.
        return scores

    @cached_property
    def failed_comparisons(self) -> int:
        """How many comparisons were made, and gave no score."""
        if isinstance(self.values, ComputedScores):
            return self.values.failures
        unused_slots = self.left_out if self.columns is None else np.count_nonzero(self.columns < 0)
        blocks = (self.read(rows, copy=False) for rows in row_blocks(*self.values.shape))
        return int(sum(np.count_nonzero(np.isnan(block)) for block in blocks) - unused_slots)


@dataclass(frozen=True, eq=False)
class ScoreSet:
    """What several matchers returned for the same probes against the same gallery.

    Attributes
    ----------
    matchers
        One `Matcher` each, with rows in the order of `probe_ids`.
    probe_ids : ndarray of str, shape (probes,)
        Each probe's ID.
    probe_subjects : ndarray of str, shape (probes,)
        The person that each probe shows. Folds and resampling go by person.
    gallery_subjects : ndarray of str, shape (columns,)
        One column a person. With candidate lists, only those listed or named as a mate.
    mates : ndarray of int, shape (probes,)
        The column of each probe's mate, or −1 if it has none.
    gallery_size
        N, the number of people searched. None if candidate lists are all that is known.
    unmerged
        By matcher, the comparisons of samples, where a person's several became one column; None
        where only some of those were listed.
    entries
        How many samples the gallery holds, if some people have several.
    may_be_list
        Whether ``gallery_size`` only counts the rows of one probe, which may be its best few.
    groups : ndarray of str, shape (probes,), or None
        The group that each probe is in, such as its site, or ``""``.

    Examples
    --------
    Two probes search three people. The second probe has no mate.

    >>> from biocap_core import ScoreSet
    >>> face, finger = [[9, 1, 2], [3, 2, 1]], [[7, 4, 0], [1, 1, 2]]
    >>> scores = ScoreSet.from_arrays({"face": face, "finger": finger}, mates=[0, -1])
    >>> scores.names, scores.gallery_size, scores.stacked().shape
    (('face', 'finger'), 3, (2, 2, 3))
    """

    matchers: tuple[Matcher, ...]
    probe_ids: np.ndarray
    probe_subjects: np.ndarray
    gallery_subjects: np.ndarray
    mates: np.ndarray
    gallery_size: int | None
    provenance: Provenance = field(default_factory=Provenance)
    unmerged: Mapping[str, Trials | None] = field(default_factory=dict)
    groups: np.ndarray | None = None
    entries: int | None = None
    may_be_list: bool = False

    def __post_init__(self) -> None:
        probes, columns = len(self.probe_ids), len(self.gallery_subjects)
        if not self.matchers or len(set(self.names)) < len(self.names):
            raise InputError(f"matchers need distinct names, and one at least: {self.names}")
        for matcher in self.matchers:
            expected = (probes, matcher.depth or columns)
            if matcher.values.shape != expected:
                raise InputError(
                    f"{matcher.name}: expected scores of shape {expected}, "
                    f"not {matcher.values.shape}"
                )
        if len(self.probe_subjects) != probes:
            raise InputError(f"each of the {probes} probes needs one subject")
        check_mates(self.mates, probes, columns)
        if self.gallery_size is not None and self.gallery_size < columns:
            raise InputError(
                f"`gallery_size` is {self.gallery_size}, but the input names {columns} people"
            )

    @classmethod
    def from_arrays(
        cls,
        scores: Mapping[str, ArrayLike],
        mates: ArrayLike,
        provenance: Provenance | None = None,
    ) -> ScoreSet:
        """Build a set from aligned ``scores[name][probe, gallery]``, where higher is better.

        ``mates[probe]`` is a column, or −1. IDs are 0, 1, 2…; probes with one mate are one person.
        """
        matchers = tuple(Matcher(str(name), as_array(m, name)) for name, m in scores.items())
        if not matchers:
            raise InputError("give the scores of at least one matcher")
        probes, columns = matchers[0].values.shape
        mates = check_mates(mates, probes, columns)
        return cls(
            matchers=matchers,
            probe_ids=np.arange(probes).astype(str),
            probe_subjects=np.where(mates >= 0, mates, columns + np.arange(probes)).astype(str),
            gallery_subjects=np.arange(columns).astype(str),
            mates=mates,
            gallery_size=columns,
            provenance=provenance or Provenance(),
        )

    @property
    def names(self) -> tuple[str, ...]:
        """The matchers' names, in order."""
        return tuple(matcher.name for matcher in self.matchers)

    @property
    def depth(self) -> int | None:
        """The shortest list depth among the matchers, or None if all are full matrices."""
        return min((m.depth for m in self.matchers if m.depth is not None), default=None)

    @cached_property
    def person(self) -> np.ndarray:
        """Each probe's person as 0, 1, 2…; shape (probes,)."""
        return first_seen_codes(self.probe_subjects)

    def select(self, names: Sequence[str]) -> ScoreSet:
        """The set with these matchers alone, in this order."""
        by_name = dict(zip(self.names, self.matchers, strict=True))
        missing = [name for name in names if name not in by_name]
        if missing:
            raise InputError(f"no scores for matcher {missing[0]!r}; given: {list(by_name)}")
        return replace(self, matchers=tuple(by_name[name] for name in names))

    def stacked(self) -> np.ndarray:
        """All scores as one array[matcher, probe, gallery], for sets of full matrices."""
        if self.depth is not None:
            raise InputError("this needs full score matrices, not candidate lists")
        return np.stack([matcher.read() for matcher in self.matchers])


def check_mates(mates: ArrayLike, probes: int, columns: int) -> np.ndarray:
    """Return ``mates`` as an array, if it holds a column or −1 for each probe. Masked is −1."""
    has_mask = np.ma.isMaskedArray(mates) and np.asarray(mates).dtype.kind in "iu"
    mates = np.ma.filled(np.ma.array(mates, np.intp), -1) if has_mask else np.asarray(mates)
    if mates.shape != (probes,) or mates.dtype.kind not in "iu":
        raise InputError(f"mates must be {probes} whole numbers, one for each probe")
    if np.any((mates < -1) | (mates >= columns)):
        raise InputError(f"each mate must be a column from 0 to {columns - 1}, or -1 for none")
    return mates.astype(np.intp, copy=False)
