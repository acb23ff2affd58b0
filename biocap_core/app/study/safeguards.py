"""Whether new scores are like those of training, so that a model's threshold holds for them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np

from biocap_core.computed import product_batches
from biocap_core.data import NEARLY_ALL, Matcher, ScoreSet
from biocap_core.fusion.engine import SHORTEST_LIST
from biocap_core.fusion.score_range import ScoreRange, sampled_values
from biocap_core.fusion.threshold import GALLERY_TOLERANCE

if TYPE_CHECKING:
    from biocap_core.app.study.model import FusionModel

# Drift is the share of the scores that cross a decile of training. This much is a shift of half a
# standard deviation.
_MAX_DRIFT = 0.2
# Less drift is evidence enough if another matcher's file drifts this many times less.
_MAX_DRIFT_IF_ANOTHER_FITS = 0.05
_DRIFT_RATIO_OF_A_SWAP = 3
# People differ, so n of them move that share by up to this over √n by chance.
_DRIFT_BY_CHANCE = 0.75


def unlike_training(
    model: FusionModel, offered: Sequence[Matcher], people: int, gallery: int | None
) -> str | None:
    """The evidence that a matcher's file is not the one that it was in training, if there is any.

    Parameters
    ----------
    offered
        The new scores of all the matchers, whether or not the model uses them.
    people
        The probes or, if those are fewer, the gallery's people.
    gallery
        The gallery's size, if these are searches and that is known.
    """
    values = {
        matcher.name: sampled_values(matcher) for matcher in offered if matcher.kind != "ranks"
    }
    values = {name: scores for name, scores in values.items() if len(scores)}
    chance = _DRIFT_BY_CHANCE / np.sqrt(people)
    for matcher in offered:
        if matcher.name in model.ranges and matcher.name in values:
            evidence = _evidence_of_change(model, matcher, values, gallery, chance)
            if evidence:
                return evidence
    return None


def _evidence_of_change(
    model: FusionModel,
    matcher: Matcher,
    values: Mapping[str, np.ndarray],
    gallery: int | None,
    chance: float,
) -> str | None:
    """How one matcher's new scores differ from training by more than a drift of ``chance``.

    ``values`` holds a sample of every matcher's new scores, by name.
    """
    scores, known = values[matcher.name], model.ranges[matcher.name]
    is_distance = matcher.kind == "distances"
    had_lists = matcher.name in model.depths
    is_full = matcher.depth is None and (gallery or 0) >= SHORTEST_LIST
    are_alike = is_full and not had_lists and not model.is_for_trials
    if had_lists and not _has_lists_as_in_training(model, matcher, gallery):
        # Other lists reach lower or higher, and only their best scores can be compared.
        scores = _best_scores(matcher)
        known = ScoreRange(known.least, known.low, known.high, known.greatest)
    down, up = known.drift(scores)
    # More mates, or the top of a list, can only make scores better than those of the bulk.
    if are_alike or had_lists:
        drift = max(down, up)
    elif is_distance:
        drift = up
    else:
        drift = down
    if drift > _MAX_DRIFT_IF_ANOTHER_FITS + chance:
        for name, given in values.items():
            if _DRIFT_RATIO_OF_A_SWAP * max(known.drift(given)) < drift:
                ranges = _ranges(matcher, scores, known)
                return f"{ranges}, as those given for {name} do; swap the files"
    # Scores that biocap has computed hold no code for a failure.
    has_code = not model.recipes and known.has_code(values[matcher.name], is_distance)
    if has_code or drift > _MAX_DRIFT + chance or known.misfit(scores, is_distance, are_alike):
        return (
            f"{_ranges(matcher, scores, known)}; look for two swapped files or a code for "
            "failures (--failed) or, if the matcher has changed, run `biocap fuse` again"
        )
    return None


def why_no_threshold(model: FusionModel, scores: ScoreSet) -> str | None:
    """Why no threshold of a model for searches holds for these, and what would settle that."""
    point, gallery = model.operating_point, searched_gallery(model, scores)
    assert point is not None
    again = "run `biocap fuse` on searches like these"
    if point.gallery is None:
        return (
            "the threshold was set in a gallery of unknown size; run `biocap fuse` again with "
            "--gallery-size, and give that here too"
        )
    if gallery is None:
        return "candidate lists do not show how many people were searched; pass --gallery-size N"
    people, trained = point.as_people(gallery, scores.entries), point.gallery
    size = f"{gallery:,} people" + (f" in {scores.entries:,} entries" if scores.entries else "")
    if point.at(people) is None:
        otherwise = "if a person has several entries here, pass --pattern or --labels"
        if people > gallery:
            size += f", which raise the alarms of {people:,.0f} people in training"
            otherwise = "with less work, enrol fewer samples of each person"
        return (
            f"this gallery has {size}, and the model has thresholds for up to "
            f"{point.largest_gallery:,}; run `biocap fuse` on a pilot that reaches it (its "
            f"--forecast-gallery {people:.0f} says how large) or, {otherwise}"
        )
    if not model.rule.depends_on_search:
        return None
    is_other_size = max(gallery / trained, trained / gallery) > GALLERY_TOLERANCE
    if gallery < min(SHORTEST_LIST, trained) or (is_other_size and not model.rule.needs_scores):
        return (
            f"this gallery has {size}, the threshold was set among {trained:,}, and ranks and "
            f"standardised scores change with that size; {again}"
        )
    for matcher in scores.matchers:
        then, now = model.depths.get(matcher.name), _list_length(matcher, gallery)
        if then is None:
            has_changed = bool(now)
        else:
            has_changed = not then / 2 <= (now or gallery) <= GALLERY_TOLERANCE * then
        if has_changed:
            was, comes = (f"lists of {n:,}" if n else "every score" for n in (then, now))
            return (
                f"{matcher.name} gave {was} in training and {comes} here, which changes ranks and "
                f"standardised scores; give {was}, or {again}"
            )
    return None


def searched_gallery(model: FusionModel, scores: ScoreSet) -> int | None:
    """How many people were searched, or None if the scores may be only the best few."""
    size, point = scores.gallery_size, model.operating_point
    trained = (point and point.gallery) or 0
    return None if scores.may_be_list and (size or 0) < NEARLY_ALL * trained else size


def _list_length(matcher: Matcher, gallery: int) -> int | None:
    """The length of the longest list, or None if the matcher scored nearly everybody."""
    return matcher.depth if (matcher.depth or gallery) < NEARLY_ALL * gallery else None


def _has_lists_as_in_training(model: FusionModel, matcher: Matcher, gallery: int | None) -> bool:
    trained = model.operating_point and model.operating_point.gallery
    is_same_size = (
        gallery and trained and max(gallery / trained, trained / gallery) <= GALLERY_TOLERANCE
    )
    return bool(is_same_size and matcher.depth == model.depths[matcher.name])


def _best_scores(matcher: Matcher) -> np.ndarray:
    probes, width = matcher.values.shape
    some = np.arange(0, probes, -(-probes // 1000))
    batches = (matcher.read(some[rows]) for rows in product_batches(len(some), width))
    best = np.concatenate([np.fmax.reduce(batch, axis=1) for batch in batches]).astype(float)
    return best[~np.isnan(best)] * (1 if matcher.kind == "scores" else -1)


def _ranges(matcher: Matcher, values: np.ndarray, known: ScoreRange) -> str:
    low, high = np.quantile(values, [0.01, 0.99])
    return (
        f"the {matcher.kind} of {matcher.name} run from {low:.4g} to {high:.4g} (at the most, "
        f"{values.min():.6g} to {values.max():.6g}), where in training they ran from "
        f"{known.low:.4g} to {known.high:.4g}"
    )
