"""The check for a value such as −1 or 9999 that marks a failed comparison, and is no score."""

import re

import numpy as np

from biocap_core.app.messages import option_text
from biocap_core.app.protocol.checks.doubt import NOTABLE_SHARE, Doubt, Findings
from biocap_core.app.protocol.checks.scores import Scored
from biocap_core.app.reading.request import NO_CODE

_ORDINARY_MAGNITUDE = 1e15
# What programmers pick for "no result": a small negative number, nines, or a type's largest value.
_USUAL_CODE = re.compile(r"-[1-9]|-?9{2,}(8|\.9+)?|-?10{3,}|255|32767|65535|2147483647|4294967295")


def failure_codes(scored: Scored) -> Findings:
    """A code at the good end beats every mate. One at the bad end matters only if it is common."""
    name, kind = scored.matcher.name, scored.matcher.kind
    if scored.codes_are_declared or kind == "ranks":
        return
    scores, sign = scored.scores.ravel(), 1 if kind == "scores" else -1

    def stop(codes: list[str], finding: str) -> Doubt:
        options = " ".join(option_text("failed", f"{name}={code}") for code in codes)
        return Doubt(
            f"{scored.source}: {name} has {' and '.join(codes)}, far from its other {kind}"
            f"{finding}; if that marks a failed comparison, pass {options}, and if not, "
            f"{option_text('failed', f'{name}={NO_CODE}')}"
        )

    # One or two values such as −3.4e38 beside ordinary ones may be codes, or may be scores.
    has_huge = np.abs(scored.extremes).max() > _ORDINARY_MAGNITUDE
    huge = np.unique(sign * scores[np.abs(scores) > _ORDINARY_MAGNITUDE] if has_huge else [])
    if 0 < len(huge) <= 2 and np.abs(huge).min() >= _ORDINARY_MAGNITUDE**2:
        yield stop(list(map(str, huge)), "")
        return
    for end, extreme in zip((1, -1), scored.extremes, strict=True):
        if not _could_be_code(sign * extreme, np.count_nonzero(scores == extreme)):
            continue
        codes = _codes_at_top(end * scores, end * sign, scored.is_mate.ravel())
        counts = [np.count_nonzero(scores == sign * scores.dtype.type(code)) for code in codes]
        share = sum(counts) / len(scores)
        # Many matchers give 0 below their own threshold, and a few low values may be a mere tail.
        is_common = min(counts, default=0) >= 5 and share > NOTABLE_SHARE and codes != ["0"]
        if codes and end == 1:
            yield stop(codes, ", and better than all of them")
        elif is_common and not scored.is_settled:
            yield stop(codes, f", in {share:.0%} of its comparisons")
        elif codes:
            yield stop(codes, "").evidence.removeprefix(f"{scored.source}: ") + "."


def _could_be_code(value: np.floating, count: int | np.integer) -> bool:
    if not np.isfinite(value):
        return False
    return bool(value % 1 == 0 or count >= 3 or _USUAL_CODE.fullmatch(str(value)))


def _codes_at_top(values: np.ndarray, sign: int, is_mate: np.ndarray) -> list[str]:
    """The highest ``values``, if they are codes, as the file has them: multiplied by ``sign``."""
    codes: list[str] = []
    top = np.fmax.reduce(values)
    while len(codes) < 3:
        holders = values == top
        if not _could_be_code(sign * top, holders.sum()):
            break
        codes.append(f"{sign * top + 0:.0f}" if top % 1 == 0 else str(sign * top))
        rest = values[values < top]
        if len(np.unique(rest[:: max(1, len(rest) // 1000)])) < 8:
            break
        is_usual = bool(_USUAL_CODE.fullmatch(codes[-1]))
        # The best score of a matcher that saturates belongs to mates, and a code to anybody.
        is_anybodys = 2 * np.sum(is_mate[holders]) <= holders.sum()
        if _is_negative_code(top, rest, sign, holders.sum(), is_usual, is_anybodys):
            return codes
        if _is_outlying_code(top, rest, holders, is_mate, is_usual, is_anybodys):
            return codes
        top = rest.max()
    return []


def _is_negative_code(
    top: float, rest: np.ndarray, sign: int, count: int, is_usual: bool, is_anybodys: bool
) -> bool:
    """Whether ``top``, met ``count`` times, is a code such as −1 on a scale that stops at 0."""
    below = rest.max()
    if not sign * top < 0 <= sign * below:
        return False
    gap, span = top - below, np.ptp(rest)
    # Whole numbers may run down through 0 to -1, with no gap.
    has_gap = gap != 1 if top % 1 == 0 else gap > 0.1 * span
    is_off_scale = (is_usual or count > 1) and has_gap
    is_minus_one = top == 1 and is_anybodys and (count >= 3 or gap > 0.1 * span)
    return is_off_scale or is_minus_one


def _is_outlying_code(
    top: float,
    rest: np.ndarray,
    holders: np.ndarray,
    is_mate: np.ndarray,
    is_usual: bool,
    is_anybodys: bool,
) -> bool:
    """Whether ``top``, the value of the comparisons in ``holders``, is too far above the rest."""
    gap, span = top - rest.max(), np.ptp(rest)
    if gap == 1 and not (rest[np.isfinite(rest)] % 1).any():
        return False  # The next step on a scale of whole numbers.
    is_saturated = holders[is_mate].all() or (holders.sum() >= 3 and is_mate[holders].all())
    if is_usual and gap > 5 * span and not is_saturated:
        return True
    is_repeated = holders.sum() > 1
    if is_usual and is_repeated:
        least_gap = 0.1 * span
    elif top == 0:
        least_gap = 0.25 * span
    else:
        least_gap = span
    return bool(is_anybodys and is_mate.any() and (is_usual or is_repeated) and gap > least_gap)
