"""Checks of what says which pairs are mated."""

from collections import Counter
from collections.abc import Iterable

import numpy as np
import scipy  # Its submodules load on first use.

from biocap_core.app.messages import WARNING, counted_examples, examples, option_text
from biocap_core.app.protocol.checks.doubt import NOTABLE_SHARE, Doubt, Findings
from biocap_core.app.protocol.checks.files import look_alikes
from biocap_core.app.protocol.decide import Decided
from biocap_core.app.protocol.keys import by_key
from biocap_core.app.protocol.trial_set import person_numbers
from biocap_core.app.protocol.trials_or_search import FULL_SEARCH_COVERAGE
from biocap_core.app.reading.columns import column_option
from biocap_core.app.reading.comparisons import Comparisons, own_entries
from biocap_core.app.reading.patterns import likely_patterns

_ROWS_TO_SEPARATE = 5000


def _has_mates(decided: Decided) -> bool:
    """Whether this is a search in which some probe has a mate. If none has, that is the error."""
    is_search = decided.request.labelled and not decided.protocol.trials
    return is_search and any(np.isin(*persons).any() for persons in decided.persons.values())


def _probes(decided: Decided) -> set[str]:
    return set().union(*(matcher.probes.ids for matcher in decided.inputs.values()))


def gallery_first(decided: Decided) -> Findings:
    """Without a header, a first column whose IDs each have several mates may be the gallery."""
    matcher, truth = next(iter(decided.inputs.values())), decided.truth
    is_assumed = (matcher.sides, matcher.first_column) == ("by position", "probe")
    if not is_assumed or matcher.probes.people is not None or decided.protocol.trials:
        return
    if truth is None or (truth.is_mate is None and decided.protocol.mates == "truth"):
        return
    mated = truth.mates_alone()
    probes, mates = (len(set(ids[mated.mates != ""])) for ids in (mated.probes, mated.mates))
    if mates > probes and matcher.coverage > FULL_SEARCH_COVERAGE:
        yield Doubt(
            f"{matcher.source}: has no header, and the {probes:,} mated IDs of its first column "
            f"have {mates:,} mates in the second; if the first is the gallery, pass --transpose"
        )


def mate_of_strangers(decided: Decided) -> Findings:
    """A mate that nothing ever lists, with far more probes than any other, may stand for nobody."""
    mate_of = decided.people.mate_of
    if not mate_of or not decided.request.has_truth or not _has_mates(decided):
        return
    most = Counter(filter(None, mate_of.values())).most_common(2)
    listed = set().union(*(entries for _, entries in decided.names.values()))
    if len(most) > 1 and most[0][0] not in listed and most[0][1] > 2 * most[1][1]:
        mate, probes = most[0]
        yield Doubt(
            f"--truth gives {mate!r}, whom no search lists, as the mate of {probes:,} probes; if "
            f"it marks strangers, pass {option_text('ignore', mate)}"
        )


def partial_truth(decided: Decided) -> Findings:
    """A probe that the truth lacks counts as a stranger, whose true mate is then a false alarm."""
    if decided.people.mate_of is None or not _has_mates(decided):
        return
    probes = _probes(decided)
    unstated = sorted(probes - decided.people.mate_of.keys())
    if len(unstated) > NOTABLE_SHARE * len(probes) and decided.request.has_truth:
        yield Doubt(
            f"--truth has no row for {len(unstated):,} of the {len(probes):,} probes, such as "
            f"{examples(unstated)}; give each a row, with a blank if it has no mate"
        )
    if unstated:
        what = f"{WARNING}probes with no row in the truth, taken to have no mate"
        yield counted_examples(what, unstated)


def misspelt_mates(decided: Decided) -> Findings:
    """Probes whose person is in the gallery, but under another spelling."""
    if _has_mates(decided):
        sought, enrolled = (
            set().union(*side) for side in zip(*decided.names.values(), strict=True)
        )
        source = next(iter(decided.inputs.values())).source
        yield from look_alikes(sought ^ enrolled, sought | enrolled, len(sought), source)


def missing_probes(decided: Decided) -> Findings:
    """A matcher that lacks most of the probes was more likely run on a part of them."""
    probes = _probes(decided) if _has_mates(decided) else set()
    inputs = decided.inputs.items()
    largest = max((matcher.probes for _, matcher in inputs), key=len)
    for name, matcher in inputs if probes else ():
        if 2 * len(matcher.probes) < len(probes) and matcher.probes.index.isin(largest.index).any():
            yield Doubt(
                f"{name} lacks {len(probes) - len(matcher.probes):,} of the {len(probes):,} "
                "probes, which would count as its failures; give every input the same probes"
            )


def second_truth(decided: Decided) -> Findings:
    """A column of labels that the people or the truth file contradict."""
    for name, matcher in decided.given.items() if decided.request.labelled else ():
        other, is_mate = _other_truth(name, decided)
        if matcher.mated is None or is_mate is None:
            continue
        wrong = int(np.sum(matcher.mated == 1 - is_mate))
        finding = (
            f"in {matcher.source}, column {matcher.label_name} disagrees with {other} in "
            f"{wrong:,} comparisons"
        )
        is_overruled = decided.protocol.mates != "label"
        is_notable = wrong > NOTABLE_SHARE * np.nansum(is_mate)
        if is_notable and (is_overruled or not matcher.label_is_stated):
            ignore, mated = (
                column_option(role, matcher.label_name) for role in ("ignore", "mated")
            )
            ways = f"to go by {other}, pass {ignore}; to go by the column, {mated}"
            if decided.request.has_truth:  # --column would act on the truth's column too.
                ways = "the truth file would decide, so remove that column, or leave --truth out"
            yield Doubt(f"{finding}; {ways}")
        elif wrong:
            yield f"{WARNING}{finding}, which go by {other if is_overruled else 'the column'}."
    for name, matcher in decided.inputs.items() if decided.protocol.trials else ():
        if decided.protocol.mates == "truth" and decided.are_people_named:
            wrong = int(np.sum(matcher.mated == ~_same_person(name, decided)))
            if wrong:
                yield (
                    f"{WARNING}for {matcher.source}, the labels of {wrong:,} trials disagree with "
                    "who is who. The labels decided."
                )


def _same_person(name: str, decided: Decided) -> np.ndarray:
    (rows, columns), persons = decided.inputs[name].places, decided.persons[name]
    return persons[0][rows] == persons[1][columns]


def _other_truth(name: str, decided: Decided) -> tuple[str, np.ndarray | None]:
    """What else says which of a matcher's comparisons are mated, and 1, 0 or NaN for each."""
    matcher, truth = decided.given[name], decided.truth
    if matcher.mated is None or not matcher.has_ids:
        return "", None
    if decided.protocol.trials and truth is not None and truth.is_mate is not None:
        is_comparable = truth.has_ids and not matcher.is_keyed
        return "the key", by_key(matcher, truth)[0] if is_comparable else None
    if decided.protocol.mates == "label" and not (
        decided.protocol.trials and decided.are_people_named
    ):
        return "", None
    people, (rows, columns) = decided.people, matcher.places
    persons = person_numbers(people.of_probes(matcher), people.of_entries(matcher))
    return "who is who", (persons[0][rows] == persons[1][columns]).astype(float)


def own_decision(decided: Decided) -> Findings:
    """A column that was taken for the truth, but is a threshold on the matcher's own scores."""
    for name, matcher in decided.given.items() if decided.protocol.mates == "label" else ():
        if matcher.mated is None or (
            decided.are_people_named and matcher.probes.people is not None
        ):
            continue
        scores, label = matcher.oriented(name, matcher.values[:]), matcher.label_name
        marked, rest = (scores[(matcher.mated == side) & ~np.isnan(scores)] for side in (1, 0))
        by_ids = _contradicts_equal_ids(matcher)
        is_cut = by_ids and marked.min(initial=np.inf) > rest.max(initial=-np.inf)
        is_verdict = "match" in label.lower()
        if not is_cut and not _meet_at_a_threshold(marked, rest, is_verdict):
            if not (is_verdict and _is_cut_by_a_sum(matcher, decided.given.values())):
                continue
            name = "a sum of the matchers"
        finding = f"{matcher.source}: column {label} changes exactly at a threshold on {name}"
        if matcher.label_is_stated:
            yield f"{WARNING}{finding}. Is it the matcher's own decision?"
            continue
        ways = column_option("ignore", label) + " --trials" * decided.protocol.trials
        pattern = next(iter(likely_patterns(sorted(matcher.probes.ids)[:2000])), None)
        if pattern:
            ways += f" {option_text('pattern', pattern)}"
        elif not by_ids:
            ways += " --truth FILE"
        yield Doubt(f"{finding}; if it is the matcher's decision, pass {ways}")


def _is_cut_by_a_sum(matcher: Comparisons, every: Iterable[Comparisons]) -> bool:
    """Whether its labels are a threshold on a weighted sum of the matchers of its table."""
    table = [
        other
        for other in every
        if other.label_name == matcher.label_name
        and other.mated is not None
        and np.array_equal(other.mated, np.asarray(matcher.mated), equal_nan=True)
    ]
    if len(table) < 2 or matcher is not table[0]:
        return False
    rows = np.column_stack(
        [np.asarray(matcher.mated).ravel(), *(other.values[:].ravel() for other in table)]
    )
    rows = rows[:: -(-len(rows) // _ROWS_TO_SEPARATE)]
    rows = rows[np.isfinite(rows).all(axis=1)]
    is_marked, terms = rows[:, 0] == 1, np.column_stack([rows[:, 1:], np.ones(len(rows))])
    if is_marked.all() or not is_marked.any():
        return False
    # The least weights that put every row a unit to its own side leave the widest gap.
    signed = np.where(is_marked, -1, 1)[:, None] * np.hstack([terms, -terms])
    least = scipy.optimize.linprog(np.tile(terms.std(axis=0), 2), signed, -np.ones(len(rows)))
    if not least.success:
        return False
    fused = terms @ np.subtract(*np.split(least.x, 2))
    return _meet_at_a_threshold(fused[is_marked], fused[~is_marked])


def _contradicts_equal_ids(matcher: Comparisons) -> bool:
    """Whether most probes meet an entry with their own ID, and the label says otherwise."""
    (rows, columns), own_entry = matcher.places, own_entries(matcher)
    is_own = own_entry[rows] == columns
    has_own = matcher.has_ids and is_own.sum() > len(own_entry) / 2
    return bool(has_own and (matcher.mated == ~is_own).any())


def _meet_at_a_threshold(
    marked: np.ndarray, rest: np.ndarray, is_named_as_verdict: bool = False
) -> bool:
    """Whether two sets of scores touch and never cross. A matcher without errors leaves a gap."""
    fewest, widest_gap = (10, 0.15) if is_named_as_verdict else (25, 0.02)
    if min(len(marked), len(rest)) < fewest or not np.isfinite([marked.max(), rest.min()]).all():
        return False
    # Distances that were not declared as such are cut from the other side.
    upper, lower = (marked, rest) if marked.max() > rest.max() else (rest, marked)
    # Rounding may put the threshold's own value on both sides.
    return bool(0 <= upper.min() - lower.max() < widest_gap * np.ptp(marked))
