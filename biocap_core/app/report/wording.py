"""Numbers in words."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Self

import numpy as np

from biocap_core.app.messages import count_of
from biocap_core.app.study.comparisons import GroupGap
from biocap_core.app.study.row import in_own_units
from biocap_core.data import Kind
from biocap_core.evaluation.intervals import Estimate
from biocap_core.evaluation.list_length import ListLength

RATES = {
    "rank1": "Rank-1",
    "fnir": "FNIR",
    "eer": "EER",
    "fnmr": "FNMR",
    "fpir": "FPIR",
    "fmr": "FMR",
}
_BORNE = {
    "rank1": "the right person comes first in {} of searches",
    "fnir": "at the shared threshold, {} of enrolled people are missed",
    "fpir": "at the shared threshold, {} of strangers get through",
    "fnmr": "at the shared threshold, {} of genuine attempts are rejected",
    "fmr": "at the shared threshold, {} of impostors' attempts get through",
}


class Shown(str):
    """Words that keep the numbers behind them, which a table's CSV file holds in their place.

    Attributes
    ----------
    number, more
        The main one, and any others, by the ending that their column's heading gets.
    """

    number: float | None
    more: dict[str, float | None]

    def __new__(cls, words: str, number: float | None = None, **more: float | None) -> Self:
        shown = super().__new__(cls, words)
        shown.number, shown.more = number, more
        return shown

    @property
    def lines(self) -> list[str]:
        """Where a cell may break: a threshold goes below its rate, or else an interval does."""
        first, joint, second = self.partition(" at " if " at " in self else " (")
        return [first, joint.lstrip() + second] if joint else [first]


def percent(rate: float | None, digits: int = 1) -> Shown:
    """A fraction as a percentage, which rounding never turns into a false 0% or 100%."""
    if rate is None:
        return Shown("n/a")
    digits = next(
        n for n in range(digits, 17) if rate in (0, 1) or 0 < round(100 * rate, n) < 100 or n == 16
    )
    return Shown(f"{rate:.{digits}%}", rate)


def number(value: float | None, form: str, otherwise: str = "n/a") -> Shown:
    """``value`` in a format such as ``".2f"``."""
    return Shown(otherwise if value is None else format(value, form), value)


def percent_range(estimate: Estimate) -> Shown:
    """The interval of a rate: ``84.1% to 90.0%``."""
    low, high = estimate.interval
    return Shown(f"{percent(low)} to {percent(high)}", low=low, high=high)


def gain_text(rate: str, gain: Estimate) -> Shown:
    """A difference and its interval in percentage points, with the digits that the rate needs."""
    ends = 100 * gain.interval[0], 100 * gain.interval[1]
    return nats_text(
        Estimate(100 * gain.value, ends), "+z.1f" if rate in ("rank1", "fnir") else "+z.2f"
    )


def nats_text(estimate: Estimate, form: str = "z.2f") -> Shown:
    """A plain number and its interval: ``4.12 (3.90 to 4.35)``."""
    value, (low, high) = estimate.value, estimate.interval
    return Shown(f"{value:{form}} ({low:{form}} to {high:{form}})", value, low=low, high=high)


def error_rate(rate: float) -> Shown:
    """A percentage with one more digit where it is small: ``13.0%``, ``4.37%``."""
    return number(rate, ".2%") if 0.0001 <= rate < 0.1 else percent(rate)


def error_range(rate: Estimate) -> Shown:
    """The interval of an error rate."""
    low, high = rate.interval
    return Shown(f"{error_rate(low)} to {error_rate(high)}", low=low, high=high)


def with_interval(
    rate: Estimate | None,
    value: Callable[[float], Shown] = error_rate,
    interval: Callable[[Estimate], Shown] = error_range,
) -> Shown:
    """``4.37% (4.11% to 4.63%)``, or ``n/a``."""
    if rate is None:
        return Shown("n/a", low=None, high=None)
    return Shown(f"{value(rate.value)} ({interval(rate)})", rate.value, **interval(rate).more)


def rate_text(key: str, rate: float) -> Shown:
    """Rank-1 or an error rate, by its ``key``."""
    return percent(rate) if key == "rank1" else error_rate(rate)


def rate_with_interval(key: str, rate: Estimate | None) -> Shown:
    """`with_interval`, of rank-1 or an error rate."""
    return with_interval(rate, percent, percent_range) if key == "rank1" else with_interval(rate)


def likely(rate: Estimate, shown: Callable[[float], str] = percent) -> str:
    """An interval for the answer: ``(likely 84.1-90.0%)``."""
    return f"(likely {shown(rate.interval[0]).rstrip('%')}-{shown(rate.interval[1])})"


def list_text(length: ListLength | None) -> Shown:
    """The measured length of a candidate list, and the assured one."""
    measured, assured = (length.measured, length.assured) if length else (None, None)
    words = f"{number(measured, ',')} ({number(assured, ',')})" if measured else "n/a"
    return Shown(words, measured, assured=assured)


def gap_sentence(gap: GroupGap) -> str:
    """Who bears an error, and whether the gap is beyond chance. It starts in lower case."""
    higher, lower = (rate_text(gap.rate, gap.rates[name].value) for name in (gap.higher, gap.lower))
    borne = _BORNE[gap.rate].format(higher)
    if len({rate.value for rate in gap.rates.values()}) == 1:
        return f"{borne} in every group."
    chance = "is beyond" if gap.is_real else "may be"
    return (
        f"{borne} in group {gap.higher}, and {lower} in group {gap.lower}; the gap {chance} chance."
    )


def listed(names: Sequence[str]) -> str:
    """``a, b and c``."""
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))


def two_digits(count: int, up: bool = False) -> int:
    """A forecast's count, rounded to the safe side. Its band justifies no more digits."""
    unit = 10 ** max(len(str(count)) - 2, 0)
    return unit * (math.ceil if up else math.floor)(count / unit)


def extremes(what: str, rates: Mapping[str, float]) -> str:
    """``Rank-1 goes from 61.0% for a to 93.2% for b.``, or ``""`` if there are no rates."""
    if not rates:
        return ""
    low, *others = (f"{percent(rates[n])} for {n}" for n in sorted(rates, key=rates.__getitem__))
    return f"{what} goes from {low} to {others[-1]}." if others else f"{what} is {low}."


def threshold_text(level: float | None, kind: Kind) -> Shown:
    """``≥ 0.698``; for a distance, ``≤ 0.32``. It is in the matcher's own units."""
    if level is None:
        return Shown("n/a")
    sign = "≥" if kind == "scores" else "≤"
    # Scores in single precision have no more digits than that.
    value = (
        np.float32(level)
        if abs(level) < 1e38 and float(np.float32(level)) == level
        else np.float64(level)
    )
    barred = np.nextafter(value, -np.finfo(value.dtype).max)
    if barred == 0 or len(_digits(barred)) + 4 <= len(_digits(value)):
        # No score was good enough, and the threshold lies just past the best of them.
        value, sign = barred, {"≥": ">", "≤": "<"}[sign]
    # Many scores may tie at a short value, such as 41/128, or crowd just below 1.
    digits = _digits(value)
    crowded = max(
        len(digits) - len(digits.lstrip("9")), len(digits[1:]) - len(digits[1:].lstrip("0"))
    )
    shown = len(digits) if len(digits) <= 7 else min(6 + crowded, len(digits))
    words = f"{in_own_units(float(value), kind):.{max(shown, 6)}g}"
    return Shown(f"{sign}\N{NO-BREAK SPACE}{words}", in_own_units(level, kind))


def threshold_words(level: float, kind: Kind) -> str:
    """The same for a sentence: ``of 0.698 or more``, or ``below 0.32``."""
    sign, value = threshold_text(level, kind).split()
    forms = {"≥": "of {} or more", "≤": "of {} or less", ">": "above {}", "<": "below {}"}
    return forms[sign].format(value)


def _digits(value: np.floating) -> str:
    """The fewest significant digits that give this number back."""
    return np.format_float_scientific(abs(value)).partition("e")[0].replace(".", "")


def counted(count: int, noun: str = "", plural: str | None = None) -> Shown:
    """``1 probe``, ``2,000 probes``; without a noun, ``2,000``."""
    return Shown(count_of(count, noun, plural), count)
