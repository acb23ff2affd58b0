"""Scores that are already arrays: .npy, .npz, .mat, and objects from Python."""

from dataclasses import replace

import numpy as np
import pandas as pd

from biocap_core.app.messages import examples
from biocap_core.app.options.values import SIDES, SPLIT_ROLES
from biocap_core.app.reading import contents
from biocap_core.app.reading.columns import column_option
from biocap_core.app.reading.comparisons import Comparisons
from biocap_core.app.reading.names import NEIGHBOUR_NAMES
from biocap_core.app.reading.request import Request
from biocap_core.app.reading.roles import Roles, Usual, resolve
from biocap_core.app.reading.roster import Roster
from biocap_core.app.reading.scores.long_roles import side_facts
from biocap_core.app.reading.scores.matchers import is_named_as_distance
from biocap_core.app.reading.tables import Table
from biocap_core.app.reading.tables.frames import archive_contents
from biocap_core.app.reading.vocabulary import SCORE_ARRAYS
from biocap_core.data import check_mates
from biocap_core.errors import InputError


def array_comparisons(source: str, values: np.ndarray, request: Request) -> Comparisons:
    """``values[probe, gallery]``, or trials' scores, bare or beside labels. The IDs are 0, 1, 2…"""
    is_list = request.has_truth and values.squeeze().ndim == 1 and values.shape[0] > 1
    # Scores of one kind are a list in any shape, such as (probes, non-mates).
    is_list |= request.one_kind and values.ndim in (1, 2)
    if (values.ndim != 2 and not is_list) or values.size == 0 or values.dtype.kind not in "biuf":
        advice = "; a list of trials needs --truth, or --non-mated if all are mated"
        raise InputError(
            f"{source}: scores must be real numbers of shape (probes, gallery), not {values.dtype} "
            f"of shape {values.shape}{advice if values.ndim == 1 else ''}"
        )
    if is_list:
        return Comparisons.of_list(source, values.ravel())
    values = values.T if request.transpose else values
    is_label = (
        [set(np.unique(column)) == {0, 1} for column in values.T] if values.shape[1] == 2 else []
    )
    if sum(is_label) == 1 and len(values) > 9 and not (request.has_truth or request.has_labels):
        labels, scores = values.T[:: 1 if is_label[0] else -1]
        return replace(
            Comparisons.of_list(source, scores),
            mated=labels.astype(float),
            label_name="label",
            label_is_stated=True,
        )
    return Comparisons.of_matrix(source, values)


def archive_comparisons(archive: Table, request: Request) -> list[Comparisons]:
    """Each matrix in a .npz or .mat file, with any IDs, people or ``mates`` stored beside it."""
    source = archive.name
    roles = resolve(archive, SCORE_ARRAYS.with_first(*side_facts(request)), request.columns)
    if not source.lower().endswith(".mat"):  # MATLAB counts from 1, which is one column out.
        roles.follow([Usual("mates", {"mates"})])
    matrices = _matrices(roles)
    shape = next(iter(matrices.values())).shape[:: -1 if request.transpose else 1]
    if not request.has_labels and not request.has_truth:
        _refuse_unnamed_people(roles, shape, request)
    probes, entries = (_side(roles, side, size) for side, size in zip(SIDES, shape, strict=True))
    if "mates" in roles:
        mates = check_mates(np.asarray(roles["mates"].array), *shape)
        people = entries.ids if entries.people is None else entries.people
        probes = replace(probes, people=np.where(mates >= 0, people[mates], ""))
    request.account_for(roles, "an archive of matrices")
    first = array_comparisons(source, next(iter(matrices.values())), request)
    if not first.has_ids and len(matrices) == 1:
        return [first]
    matchers = []
    for name, values in matrices.items():
        matcher = _with_mask(array_comparisons(source, values, request), roles, request)
        matchers.append(
            replace(
                matcher,
                probes=probes,
                entries=entries,
                has_one_roster=True if "id" in roles or "person" in roles else None,
                kind="distances" if is_named_as_distance(name) else "scores",
                column=name if len(matrices) > 1 else None,
            )
        )
    return matchers


def _with_mask(matcher: Comparisons, roles: Roles, request: Request) -> Comparisons:
    if "mated" not in roles:
        return matcher
    mask = np.asarray(roles["mated"].array)
    mask = mask.T if request.transpose else mask
    if mask.shape != matcher.values.shape or not contents.is_mask(mask):
        raise InputError(f"{matcher.source}: its mask of mates must be 0 or 1 for each score")
    label = roles["mated"].option_name
    return replace(matcher, mated=mask.astype(np.float32), label_name=label, label_is_stated=True)


def _matrices(roles: Roles) -> dict[str, np.ndarray]:
    source = roles.table.name
    roles.follow([Usual("score", None, contents.matrix, "all")])
    matrices = {column.name: np.asarray(column.array) for column in roles.all("score")}
    if not matrices:
        raise InputError(
            f"{source}: holds no matrix of scores, only {archive_contents(roles.table)}; for mated "
            "and non-mated scores apart, pass --column mated_score=NAME --column "
            "non_mated_score=NAME"
        )
    if len({matrix.shape for matrix in matrices.values()}) > 1:
        shapes = ", ".join(f"{name} {matrix.shape}" for name, matrix in matrices.items())
        by_size = sorted(matrices, key=lambda name: matrices[name].size)
        apart = " ".join(map(column_option, SPLIT_ROLES, by_size))
        raise InputError(
            f"{source}: its matrices differ in shape ({shapes}); name those that hold scores, as "
            f"in {column_option('score', next(iter(matrices)))}"
            + f"; for mated and non-mated scores apart, {apart}"
            * (len(by_size) == 2)
        )
    for name, matrix in matrices.items():
        if matrix.ndim != 2:
            raise InputError(
                f"{source}: scores must have the shape (probes, gallery), and {name!r} has "
                f"{matrix.shape}"
            )
    if "score" not in roles.stated and len(matrices) > 1:
        _refuse_other_matrices(roles)
    return matrices


def _refuse_other_matrices(roles: Roles) -> None:
    """Stop if a matrix beside one of scores could as well hold candidates, or mark the mates."""
    matrices = {column: np.asarray(column.array) for column in roles.all("score")}
    binary = [column for column, matrix in matrices.items() if contents.is_mask(matrix)]
    has_scores = any(
        column not in binary and not pd.isna(matcher).all() for column, matcher in matrices.items()
    )
    as_matchers = " ".join(column_option("score", column.option_name) for column in matrices)
    for column, matrix in matrices.items():
        if column.key in NEIGHBOUR_NAMES and matrix.dtype.kind in "iu":
            raise InputError(
                f"{roles.table.name}: {column.title} seems to hold the candidates that a search "
                "returned; save such lists as a table with the columns probe, gallery and score "
                f"or, if it is a matcher, pass {as_matchers}"
            )
        if has_scores and column in binary and matrix.any() and not matrix.all():
            raise roles.stop_at(
                column,
                "holds only 0 and 1",
                f"if it marks the mates, pass {column_option('mated', column.option_name)}",
                f"if it is a matcher, pass {as_matchers}",
            )


def _refuse_unnamed_people(roles: Roles, shape: tuple[int, ...], request: Request) -> None:
    """An array of unknown name may hold the people of a side that has none."""
    free = list(filter(contents.anything, roles.free))
    options = [
        column_option(f"{side}_subject", column.option_name)
        for side, size in zip(SIDES, shape, strict=True)
        if not roles.places.keys() & {side, f"{side}_subject", "id", "person"}
        for column in free
        if len(column.cells) == size
    ]
    if not options:
        return
    joiner = " " if len(options) == len(free) == 2 and shape[0] != shape[1] else " or "
    by_length = sorted(free, key=lambda column: len(column.cells) == shape[0])
    is_turned = by_length[-1].key.startswith(("gal", "ref", "enrol")) and not request.transpose
    if joiner == " " and is_turned:
        pairs = zip(SIDES, by_length, strict=True)
        options = [column_option(f"{side}_subject", column.option_name) for side, column in pairs]
        options.append("--transpose")
    raise InputError(
        f"{roles.table.name}: which arrays name the people of its {shape[0]:,} rows and "
        f"{shape[1]:,} columns? Pass {joiner.join(options)}; or --column ignore=NAME for any other"
    )


def _side(roles: Roles, side: str, size: int) -> Roster:
    """The probes or the gallery. The arrays ``id`` and ``person`` serve both."""
    ids, people = (
        roles.texts(role if role in roles else shared)
        for role, shared in ((side, "id"), (f"{side}_subject", "person"))
    )
    settings = roles.texts(f"{side}_setting")
    groups = roles.texts("group") if side == "probe" else None
    for texts in (ids, people, settings, groups):
        may_be_blank = side == "probe" and texts is not ids
        if texts is not None and (len(texts) != size or not (may_be_blank or texts.all())):
            advice = "; if the rows are the gallery, pass --transpose" if len(texts) != size else ""
            raise InputError(
                f"{roles.table.name}: needs {size:,} {side} IDs, none of them empty; it has "
                f"{len(texts):,}{advice}"
            )
    repeated = None if ids is None else ids[pd.Index(ids).duplicated()]
    if repeated is not None and len(repeated):
        if people is None:
            ids, people = None, ids  # Labels that repeat are people.
        elif side == "probe":
            raise InputError(f"{roles.table.name}: has duplicate rows for {examples(repeated)}")
    roster = Roster.numbered(size) if ids is None else Roster(ids)
    return replace(roster, people=people, settings=settings, groups=groups)
