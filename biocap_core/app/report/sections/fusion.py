"""What `fuse` adds: the verdict, the sets of matchers, the rules, and what each matcher brings."""

from collections.abc import Iterator

from markupsafe import Markup

from biocap_core.app.report.chart import Chart
from biocap_core.app.report.content import Cells, Figure, Piece, Table, text
from biocap_core.app.report.sections.rows import look
from biocap_core.app.report.sections.searches import closed_set_cells
from biocap_core.app.report.wording import (
    RATES,
    extremes,
    gain_text,
    number,
    percent,
    rate_text,
    rate_with_interval,
)
from biocap_core.app.study.panel import Panel
from biocap_core.app.study.row import Row
from biocap_core.evaluation.intervals import Estimate
from biocap_core.fusion.methods import METHODS, MeanRank
from biocap_core.fusion.subsets import MOST_FOR_EVERY_SUBSET, Subset

VERDICTS = Markup(
    "A <em>gain</em> is more hits, or fewer errors, on the same people, with its 95% interval. The "
    "verdict is to keep one matcher if that interval lies below the <em>margin</em>, and otherwise "
    "to fuse if it lies above zero against every matcher."
)
SUBSETS = Markup(
    "Each set is fused by the verdict's rule, fitted again for it and scored on other people. The "
    "set to buy is the smallest within the margin of the best. A set of that size is <em>tied</em> "
    "with it if their paired interval holds zero, so choose among those by price."
)
RULES = Markup(
    "Each rule is fitted on four fifths of the people and scored on the rest, five times over. "
    "The mean-rank rules are those of Rukhin and Malioutov, <em>Fusion of biometric algorithms "
    "in the recognition problem</em>. The learned rules and likelihood ratios see who the "
    "mates are in training, so they can ignore a weak matcher."
)
CONTRIBUTIONS = (
    "Each row compares the fusion with the same rule fitted without that matcher. Two similar "
    "matchers cover for each other, so each may add little although one of them is needed."
)


def verdicts(panel: Panel) -> Iterator[Piece]:
    """The verdict on each rate that could be measured."""
    rows = [
        {
            "Judged on": RATES[rate],
            "Best matcher": judgement.called(judgement.best_matcher),
            "Alone": rate_text(rate, judgement.single),
            "All fused": rate_text(rate, judgement.fused),
            "Gain (points)": gain_text(rate, judgement.gain),
            "Margin (points)": number(100 * judgement.margin, ".3g"),
            "Verdict": judgement.decision,
        }
        for rate, judgement in panel.judgements.items()
    ]
    if rows:
        yield Table(rows)
    if "fnir" in panel.judgements:
        yield text(
            "The rule for the FNIR is fixed in advance. It must also improve on each matcher "
            "standardised within its searches, which needs no second licence."
        )


def subsets(panel: Panel) -> Iterator[Piece]:
    """The sets that matter to the choice, with the others folded away."""
    found, judgement = panel.subsets, panel.judgement
    if found is None or judgement is None:
        return
    marks = dict.fromkeys(found.tied, "tied with the smallest") | {found.best: "best"}
    marks[found.smallest] = "best, and smallest" if found.best == found.smallest else "smallest"
    marks.setdefault(max(found.rates, key=len), "all")

    def cells(subset: Subset) -> Cells:
        names, rates = panel.names_in(subset), found.rates[subset]
        return (
            {"Matchers": judgement.called(names[0]) if len(names) == 1 else " + ".join(names)}
            | {RATES[rate]: rate_with_interval(rate, rates.get(rate)) for rate in panel.judgements}
            | {"Remark": marks.get(subset, "")}
        )

    others = [cells(subset) for subset in found.rates if subset not in marks]
    yield Table(
        [cells(subset) for subset in found.rates if subset in marks], others, "The other sets"
    )
    remarks = [f"The rule is “{METHODS[judgement.method].label}”."]
    if found.smallest != found.best:
        remarks.append(
            f"The smallest set gives up {gain_text(found.criterion, found.loss)} points."
        )
    remarks.append("The best of many sets gains a little from luck.")
    if panel.smallest_nested_rank1 is not None:
        remarks.append(
            "When each fifth of the people gets the set of that size with the highest rank-1 on "
            f"the rest, rank-1 is {percent(panel.smallest_nested_rank1)}."
        )
    if found.is_greedy:
        remarks.append(
            f"With over {MOST_FOR_EVERY_SUBSET} matchers, they are added one at a time, the most "
            "useful first, until the set is within the margin of all of them. Any that it can "
            "then spare are dropped. A smaller set may exist."
        )
    yield text(" ".join(remarks))


def rules(panel: Panel) -> Iterator[Piece]:
    """The recommended rule, the paper's and the best matcher, with the other rules folded away."""
    verdict = panel.study and panel.study.verdict
    if not verdict:
        return
    chosen = panel.methods[verdict.method]
    main = list(dict.fromkeys([*panel.main_rules, chosen, panel.matchers[verdict.best_matcher]]))
    others = sorted((row for row in panel.rules if row not in main), key=lambda r: r.error("rank1"))
    rank1 = {row.label: row.rank1 for row in main}
    looks = [look(panel, row) for row in main]
    yield Figure(
        Chart("estimates", named=rank1, looks=looks, reference=verdict.single.rank1),
        f"The dashed line is {verdict.best_matcher}, the best single matcher. On rank-1, the rule "
        f"chosen is “{chosen.label}”. Another may lead by luck, so biocap takes the first rule, in "
        "a fixed order, that is about as good as the best.",
        finding=extremes("Rank-1", {label: rate.value for label, rate in rank1.items()}),
    )

    def cells(row: Row) -> Cells:
        return {"Rule": row.label, **closed_set_cells(panel, row)}

    yield Table(list(map(cells, main)), list(map(cells, others)))
    yield text(
        "Choosing among rules flatters the winner a little. As a check, a rule is also chosen "
        "afresh inside each training set, and those choices together reach "
        f"{percent(verdict.nested.rank1)}. The verdict is to fuse only if all the intervals below "
        "lie above zero."
    )
    yield Table(
        [
            {
                "Gain over (points)": name,
                f"With “{chosen.label}”": gain_text("rank1", verdict.gains[name]),
                "Choosing afresh": gain_text("rank1", verdict.nested_gains[name]),
            }
            for name in panel.matchers
        ]
    )
    if MeanRank.method in panel.methods:
        weights = panel.methods[MeanRank.method].fitted["weights"]
        yield text(
            "Eq. (3) of the paper gives the weights "
            f"{'; '.join(f'{name}, {weight:.3f}' for name, weight in weights.items())}. It never "
            "sees who the mate is, so they do not rank the matchers."
        )


def contributions(panel: Panel) -> Iterator[Piece]:
    """What the fusion loses without each matcher."""
    verdict = panel.study and panel.study.verdict
    if not verdict:
        return

    def cells(name: str, added: Estimate) -> Cells:
        reading = "helps" if added.interval[0] > 0 else "too few probes to tell"
        return {
            "Matcher": name,
            "Rank-1 that it adds (points)": gain_text("rank1", added),
            "Reading": "adds little" if added.interval[1] < verdict.margin else reading,
        }

    yield Table([cells(*item) for item in verdict.contributions.items()])
