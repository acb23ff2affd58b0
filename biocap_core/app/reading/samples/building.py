"""From a source's `Contents` to a `SampleSet`."""

import hashlib
from dataclasses import replace

import numpy as np

from biocap_core.app.reading.columns import column_option
from biocap_core.app.reading.files import sha256
from biocap_core.app.reading.leftovers import refuse_mixed_samples
from biocap_core.app.reading.roles import Roles
from biocap_core.app.reading.samples.folders import Listing
from biocap_core.app.reading.samples.image_set import image_set
from biocap_core.app.reading.samples.not_features import feature_columns, summary_rows
from biocap_core.app.reading.samples.people import kept_rows, with_roster
from biocap_core.app.reading.samples.reader import Contents, SampleReader
from biocap_core.data import Provenance, SampleSet
from biocap_core.errors import InputError
from biocap_core.matching.matchers import ZEROS_OF_A_FAILURE
from biocap_core.resample import at_resolution


def sample_set(contents: Contents, reader: SampleReader) -> SampleSet:
    """The samples that are kept, of contents whose people are known."""
    keep, clause = kept_rows(contents, reader)
    contents = replace(contents, features=_with_failures_as_zeros(contents.features))
    if contents.roles is not None and reader.labelled:
        refuse_mixed_samples(contents.roles)
    if contents.listing is not None:
        samples = _of_images(contents, contents.listing, keep, reader)
    elif contents.roles is not None and not contents.roles.table.is_archive:
        samples, keep = _of_table(contents, contents.roles, keep, reader)
    else:
        samples = _of_array(contents, keep, reader)
    unused = {
        "--resolution": reader.resolution and not samples.image_shape,
        "--exclude": reader.exclude,
    }
    for option in filter(unused.get, unused) if contents.listing is None else ():
        reader.notes.append(f"{option} is for images, and not used on {contents.source}.")
    samples = replace(samples, provenance=replace(samples.provenance, compared=clause))
    return with_roster(samples, contents.roster.take(keep), reader)


def _with_failures_as_zeros(features: np.ndarray | None) -> np.ndarray | None:
    """An embedding without any value is a failed encoding, which matchers know as zeros."""
    if features is None or features.ndim != 2 or features.shape[1] < ZEROS_OF_A_FAILURE:
        return features
    if features.dtype.kind != "f":
        return features
    rows = [
        row for row in np.flatnonzero(np.isnan(features[:, 0])) if np.isnan(features[row]).all()
    ]
    # Zeros would be a valid code of bits.
    if not rows or not (np.nan_to_num(features[:1000]) % 1).any():
        return features
    features = np.array(features)
    features[rows] = 0
    return features


def _of_rows(contents: Contents, features: np.ndarray, keep: np.ndarray) -> SampleSet:
    roster = contents.roster.take(keep)
    return SampleSet(
        features if keep.all() else features[keep],
        np.asarray(roster.people),
        contents.source,
        provenance=Provenance(),
        sample_names=tuple(roster.ids) if roster.has_ids else (),
        row_numbers=np.flatnonzero(keep) + 1,
        masks=None if contents.masks is None else contents.masks[keep],
    )


def _of_array(contents: Contents, keep: np.ndarray, reader: SampleReader) -> SampleSet:
    array = np.asarray(contents.features)
    rows = array.reshape(len(array), -1)
    # Among arrays, a number in --column is the position of a feature.
    ignored = reader.columns.places("ignore", [""] * rows.shape[1])
    if ignored:
        masks = None if contents.masks is None else np.delete(contents.masks, ignored, axis=1)
        return _of_rows(replace(contents, masks=masks), np.delete(rows, ignored, axis=1), keep)
    samples = _of_rows(contents, rows, keep)
    if array.ndim < 3:
        return samples
    samples = replace(samples, image_shape=array.shape[1:])
    return at_resolution(samples, reader.resolution) if reader.resolution else samples


def _of_table(
    contents: Contents, roles: Roles, keep: np.ndarray, reader: SampleReader
) -> tuple[SampleSet, np.ndarray]:
    """The samples without rows of totals and columns of row numbers, and the rows that remain."""
    features, people = np.asarray(contents.features), np.asarray(contents.roster.people)
    columns, source = roles.all("features"), contents.source
    is_fine = np.isfinite(features) | ~keep[:, None]
    if not is_fine.all():
        row, place = np.argwhere(~is_fine)[0]
        raise InputError(
            f"{roles.table.where(int(row), columns[place])}: the feature is missing or infinite; "
            "mend or remove the row or, if that column is no feature, pass "
            f"{column_option('ignore', columns[place].option_name)}"
        )
    keep = keep.copy()
    keep[keep] = ~summary_rows(source, people[keep], features[keep], reader.notes)
    if "features" not in roles.stated:
        is_feature = feature_columns(source, columns, features[keep], people[keep], reader.notes)
        features = features if is_feature.all() else features[:, is_feature]
        roles.places["features"] = np.array(roles.places["features"])[is_feature].tolist()
    reader.account_for(roles, "a row for each sample")
    keys = tuple(column.key for column in roles.all("features"))
    names = keys if len(set(keys)) == len(keys) else ()
    return replace(_of_rows(contents, features, keep), feature_names=names), keep


def _of_images(
    contents: Contents, listing: Listing, keep: np.ndarray, reader: SampleReader
) -> SampleSet:
    roster = contents.roster.take(keep)
    listing.people = dict(zip(roster.ids, np.asarray(roster.people), strict=True))
    resolution = reader.resolution or reader.usual_resolution
    samples = image_set(listing, contents.source, resolution, reader.limits, reader.use)
    listed = [
        (file, person, sha256(listing.root / file)) for file, person in listing.people.items()
    ]
    name = contents.source if contents.roles is None else f"{contents.source} (images)"
    inputs = {name: hashlib.sha256(ascii(listed).encode()).hexdigest()}
    return replace(samples, provenance=replace(samples.provenance, inputs=inputs))
