"""What a model does when a matcher fails in a way that training could not teach it.

Such a failure is no evidence either way. So the comparison gets the likelihood ratio of the other
matchers, and is held to a threshold that was set for those alone.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from biocap_core.data import Matcher
from biocap_core.fusion.rules import Rule
from biocap_core.fusion.subsets import MOST_FOR_EVERY_SUBSET, Subset
from biocap_core.fusion.threshold import Threshold
from biocap_core.parallel import row_blocks

# With fewer failed mates than this, a rule cannot tell what a failure says.
FEWEST_FAILED_MATES = 10


@dataclass(frozen=True)
class Fallback:
    """The model's rule, fitted again on some of its matchers, with a threshold of its own."""

    rule: Rule
    operating_point: Threshold | None


def fallback_subsets(names: Sequence[str], learned: Collection[str]) -> list[Subset]:
    """The matchers that may be left when some fail, other than those whose failures are learned.

    Of many matchers, only one at a time is left out.
    """
    everyone = range(len(names))
    may_fail = [j for j, name in enumerate(names) if name not in learned]
    most = len(names) - 1 if len(names) <= MOST_FOR_EVERY_SUBSET else 1
    failing = (some for count in range(1, most + 1) for some in combinations(may_fail, count))
    return [tuple(j for j in everyone if j not in some) for some in failing]


def failed_mates(matcher: Matcher, mates: np.ndarray) -> int:
    """How many mates had a comparison or a whole search that failed. Not being listed is none."""
    mated = np.flatnonzero(mates >= 0)
    if matcher.columns is None:
        if not (matcher.failed_comparisons and len(mated)):
            return 0
        # The mates' cells alone are read, since a computed row may cost a million comparisons.
        cells = Matcher(matcher.name, matcher.values[mated, mates[mated]][None], kind=matcher.kind)
        return cells.failed_comparisons
    count = 0
    for block in row_blocks(len(mated), matcher.values.shape[1]):
        rows = mated[block]
        is_empty = np.isnan(matcher.read(rows))
        is_mate = matcher.columns[rows] == mates[rows, None]
        count += int(np.sum((is_empty & is_mate).any(axis=1) | is_empty.all(axis=1)))
    return count
