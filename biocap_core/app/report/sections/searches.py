"""The rates of searches: where everybody is enrolled, and where strangers search too."""

from collections.abc import Iterator

from markupsafe import Markup

from biocap_core.app.report.content import Cells, Piece, Table, text
from biocap_core.app.report.sections.rows import curves_figure, rows_table
from biocap_core.app.report.wording import (
    counted,
    list_text,
    number,
    percent,
    percent_range,
    threshold_text,
    with_interval,
)
from biocap_core.app.study.panel import Panel
from biocap_core.app.study.row import Row

CLOSED_SET = Markup(
    "A <em>probe</em> is one search of the <em>gallery</em> of enrolled people, and its "
    "<em>mate</em> is the right person. <em>Rank-1</em> is how often the mate comes first; a tie "
    "for first place counts as a share of a hit. The <em>list</em> is the shortest candidate list "
    "that reaches the target hit rate, and the length in brackets also covers sampling error."
)
OPEN_SET = Markup(
    "A search for a stranger still has a best candidate, so a system accepts only those that reach "
    "a threshold. The <em>FPIR</em> is how often a stranger's search then raises a false alarm. "
    "The <em>FNIR</em> is how often an enrolled person is missed: under the threshold, or not "
    "first. The <em>TPIR</em> is the rest, who are found."
)


def closed_set_cells(panel: Panel, row: Row) -> Cells:
    """Rank-1 and what goes with it."""
    rank1, choice, matchers = row.headline.rank1, panel.choice, panel.matchers.values()
    is_uneven, sizes = panel.recommended.is_uneven, {matcher.gallery for matcher in matchers}
    cells: dict[str, str] = {"Gallery": number(row.gallery, ",")} if len(sizes) > 1 else {}
    cells |= {"Rank-1 by search": percent(row.rank1.value)} if is_uneven else {}
    cells |= {
        "Rank-1 by person" if is_uneven else "Rank-1": percent(rank1.value),
        "95% interval": percent_range(rank1),
        "Mean rank": number(row.ranks.mean_rank, ",.2f"),
        f"List for {100 * row.target_hit_rate:g}% (assured)": list_text(row.list_length),
    }
    if choice and len(sizes) > 1:
        cells[f"Rank-1 among {choice.gallery:,}"] = percent(choice.rank1[row.label])
    if row in matchers and any(matcher.failed_comparisons for matcher in matchers):
        cells["Failed comparisons"] = counted(row.failed_comparisons)
    return cells


def closed_set(panel: Panel) -> Iterator[Piece]:
    """Each matcher's rank-1 and CMC, by person and, where they differ, by gallery sample."""
    if not panel.has_searches:
        return
    matchers, size = panel.matchers.values(), panel.advised.gallery
    yield Table([{"Matcher": row.label, **closed_set_cells(panel, row)} for row in matchers])
    yield text(*_choice(panel))
    has_samples = any(
        row.retrieval and len(row.retrieval.cmc) > (row.gallery or 0) for row in matchers
    )
    yield from curves_figure(
        panel,
        "cmc",
        lambda row: row.headline.ranks if row.gallery == size else None,
        "How often the right person is among the first so many candidates. The dot is rank-1."
        + " A person's samples count as one candidate." * has_samples
        + " A curve ends where its candidate list does." * any(row.depth for row in matchers),
        "rank1",
        "Rank-1",
    )
    if has_samples:
        yield from _over_samples(panel)


def _choice(panel: Panel) -> Iterator[str]:
    choice = panel.choice
    if choice and any(row.everybody for row in panel.matchers.values()):
        yield (
            "PLDA learns its score from four fifths of the people, and searches the other fifth, "
            "five times over. A smaller gallery is easier, so compare matchers in one of equal "
            "size. PLDA is recommended only if its lead there over the best of the others has a "
            "95% interval above zero."
        )
    if choice and choice.nested_rank1 is not None and len(panel.matchers) > 1:
        yield (
            "The best of several gains from luck. When each fifth of the people gets the matcher "
            f"with the highest rank-1 on the rest, rank-1 among {choice.gallery:,} is "
            f"{percent(choice.nested_rank1)}. To ask about one matcher, pass --matcher."
        )


def _over_samples(panel: Panel) -> Iterator[Piece]:
    yield text(
        "Above, a person's samples rank as one entry, by their best. Re-identification benchmarks "
        "such as Market-1501 rank every gallery sample, and publish the figures below. mAP is the "
        "mean average precision, and mINP a probe's mates over the rank of the last of them."
    )
    yield Table(
        [
            {"Matcher": name, "mAP": percent(found.map), "mINP": percent(found.minp)}
            | {
                f"Rank-{rank}, over samples": percent(found.cmc[:rank][-1])
                for rank in (1, 5, 10, 20)
            }
            for name, row in panel.matchers.items()
            for found in filter(None, [row.retrieval])
        ]
    )
    yield from curves_figure(
        panel,
        "cmc",
        lambda row: row.retrieval.cmc if row.retrieval and not row.everybody else None,
        "The CMC over gallery samples, as re-identification counts it: how often some sample of "
        "the right person is among the first so many samples.",
        "rank1",
        "Rank-1",
    )


def open_set(panel: Panel) -> Iterator[Piece]:
    """Each threshold for turning strangers away, and what it costs."""
    fpir = panel.options.fpir

    def cells(row: Row) -> Cells | None:
        point = row.operating_point
        if point is None or point.fnir is None:
            return None
        return {
            **({"Gallery": counted(point.gallery)} if point.gallery else {}),
            f"FNIR at FPIR {100 * fpir:g}%": with_interval(point.fnir),
            "Threshold": threshold_text(point.threshold, row.kind),
            f"TPIR at FPIR {100 * fpir:g}%": percent(1 - point.fnir.value),
        }

    table = rows_table(panel, cells, "fnir")
    if table.rows:
        yield table
        yield text(
            "In brackets are 95% intervals that resample people, and set the threshold again each "
            "time. A threshold holds for a gallery of this size: ten times the people would raise "
            "nearly ten times the false alarms. The forecast gives thresholds for other sizes."
        )
    yield from curves_figure(
        panel,
        "open set",
        lambda row: row.open_set if row.gallery == panel.advised.gallery else None,
        "Raising the threshold moves a matcher to the left: fewer false alarms, and more people "
        "missed. At the right-hand edge there is no threshold, and the FNIR is what rank-1 leaves."
        + " The dashed line is the FPIR above."
        * bool(table.rows),
        "fnir",
        f"At an FPIR of {100 * fpir:g}%, the FNIR",
        fpir=fpir if table.rows else None,
    )
