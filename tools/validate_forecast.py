"""The full validation of the forecast, on worlds and data that played no part in its settings.

It rewrites the figures in the manual, and fails if a target is missed. BIOCAP_DATA must name the
public data. With --pilots-of-100, it rewrites only their tables, which takes about a minute.
"""

import argparse
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import special

from biocap_core import SampleSet, read_samples, read_scores
from biocap_core.app.public_data import public_folder
from biocap_core.data import turns
from biocap_core.evaluation.cmc import MateRanks
from biocap_core.evaluation.extrapolation import three_forecasts
from biocap_core.evaluation.forecast.backtest import ForecastCheck, forecast_at
from biocap_core.evaluation.forecast.tails import Tail
from biocap_core.evaluation.forecast_check import check_on_tenths
from biocap_core.evaluation.matrix_forecast import ranks_and_rivals
from biocap_core.evaluation.rivals import Rivals
from biocap_core.matching.searches import score_samples, search_alone
from biocap_core.simulate.families import HELD_OUT, TUNING
from biocap_core.simulate.validation import Design, summary, validate
from biocap_core.simulate.worlds import Embeddings, World

FIGURES = Path(__file__).parents[1] / "book" / "forecast_figures.txt"
SMALL = Design("100 people", 100, 100, (10, 100), repeats=20)
LARGE = Design("1,000 people", 1000, 1000, (10, 100, 1000), repeats=8)
OPEN_SET = Design("FNIR at FPIR 1%, 1,000 people", 1000, 1000, (10,), fpir=0.01)
EASY = (0.99,)
# Between them, these try every limit in `evaluation.forecast.reach`.
LIMIT_DESIGNS = [
    Design("20 people", 20, 20, (20,), repeats=20),
    Design("300 people", 300, 300, (300,)),
    Design("1,000 people in five galleries", 1000, 200, (1000,), repeats=3),
    Design("100 people, gallery of 10,000", 100, 10_000, (100,), repeats=3),
    Design("1,000 people, gallery of 10,000", 1000, 10_000, (1000,), 3, difficulties=EASY),
    Design("ranks alone, 100 people", 100, 100, (10,), repeats=10, uses_scores=False),
    Design("ranks alone, 1,000 people", 1000, 1000, (10,), repeats=3, uses_scores=False),
    Design("FNIR at FPIR 1%, 500 people", 500, 500, (5,), fpir=0.01, difficulties=(0.92,)),
    Design("FNIR at FPIR 10%, 1,000 people", 1000, 1000, (100,), fpir=0.1, difficulties=EASY),
]
LFW = "a random tenth of LFW"
LFW_ONE_PROBE = f"{LFW}, one probe each"
MEASURES = ["RMSE", "mean error", "coverage", "band width"]
NO_TARGET = np.nan
# By pilot and multiple of its gallery, a bound in percent on each of `MEASURES`.
TARGETS = {
    (SMALL.name, 10): (6.5, 2.5, 86, 20),
    (SMALL.name, 100): (11, 4, 85, 34),
    (LARGE.name, 10): (3.5, 2, 88, 13),
    (LARGE.name, 100): (6.5, 3, 88, 20),
    (LARGE.name, 1000): (7.5, 3.5, 88, 26),
    (OPEN_SET.name, 10): (NO_TARGET, NO_TARGET, 80, NO_TARGET),
    (LFW, 10): (5, 2.5, 85, 16),
    (LFW_ONE_PROBE, 10): (5, 2.5, 85, 16),
    # What the first release's method gives on the same tenths.
    ("a tenth of BSSR1 face-C", 10): (6.6, NO_TARGET, 85, 21.2),
    ("a tenth of BSSR1 face-G", 10): (7.7, NO_TARGET, 85, 23.5),
    ("a tenth of BSSR1 finger-left", 10): (6.2, NO_TARGET, 85, 20.5),
    ("a tenth of BSSR1 finger-right", 10): (4.8, NO_TARGET, 85, 16.3),
}
LEAST_COVERAGE_OF_A_FAMILY = 65
TENTHS = 500

PILOT_FIGURES = FIGURES.with_name("forecast_pilot_figures.txt")
PILOTS = 500
# As far as all of LFW is from a pilot of 100, and about as hard.
LIKE_LFW = Design("100 people", 100, 100, (57,), repeats=50, difficulties=(0.85,))
# A plain world with one trait of the tuning families at a time, to show which lower the forecast.
_PLAIN = Embeddings(features=32, matcher="cosine")
TRAITS: dict[str, list[World]] = {
    "plain": [_PLAIN],
    "uneven quality": [replace(_PLAIN, quality=0.5)],
    "heavy-tailed identities": [replace(_PLAIN, identity_tails=3)],
    "50 loose clusters": [replace(_PLAIN, clusters=50, kinship=0.3)],
    "6 tight clusters": [replace(_PLAIN, clusters=6, kinship=0.6)],
    "50 tight clusters": [replace(_PLAIN, clusters=50, kinship=0.6)],
    "2,000 tight clusters": [replace(_PLAIN, clusters=2000, kinship=0.6)],
}
_WORLDS_IN_PARTS = {
    **{name: TRAITS[name][0] for name in ("plain", "heavy-tailed identities", "50 tight clusters")},
    "plain, by Euclidean distance": replace(_PLAIN, matcher="euclidean"),
}
POOLED_PILOTS = 200


def on_real_data() -> pd.DataFrame:
    """The figures for random tenths of LFW, and of each matcher of BSSR1."""
    faces = score_samples(read_samples(public_folder("lfw") / "dlib.npz"), "euclidean")
    matrix = faces.stacked()[0]
    first_probes = np.unique(faces.mates, return_index=True)[1]
    checks = {
        LFW: check_on_tenths(matrix, TENTHS, mates=faces.mates),
        LFW_ONE_PROBE: check_on_tenths(matrix[first_probes], TENTHS),
    }
    for path in sorted(public_folder("bssr1").glob("*.csv")):
        scores = read_scores(path)
        matrix = scores.stacked()[0][:, scores.mates]
        checks[f"a tenth of BSSR1 {path.stem}"] = check_on_tenths(matrix, TENTHS)
    figures = pd.DataFrame({(name, 10): check.summary() for name, check in checks.items()}).T
    return (100 * figures[MEASURES]).assign(forecasts=TENTHS)


def check_on_pilots(faces: SampleSet) -> ForecastCheck:
    """Forecast everybody's rank-1, by person, from random pilots of 100 people with a probe."""
    rng, people = np.random.default_rng(0), np.unique(faces.person[faces.probe_rows])
    forecasts = []
    for _ in range(PILOTS):
        chosen = rng.choice(people, LIKE_LFW.people, replace=False)
        pilot = search_alone(score_samples(faces.take(np.isin(faces.person, chosen)), "euclidean"))
        ranks = replace(pilot.ranks, by_person=True)
        forecasts.append(forecast_at(faces.identities, ranks, pilot.rivals))
    ranks = replace(search_alone(score_samples(faces, "euclidean")).ranks, by_person=True)
    return ForecastCheck(ranks.rank1, *np.transpose(forecasts))


def from_pilots_of_100() -> str:
    """The table of forecasts at 57 times the pilot: of all of LFW, and of tuning worlds."""
    faces = read_samples(public_folder("lfw") / "all.npz")
    checks = {
        "all of LFW, one probe each": check_on_pilots(faces.take(turns(faces.person) < 2)),
        "all of LFW, every probe, by person": check_on_pilots(faces),
    }
    real = pd.DataFrame({name: check.summary() for name, check in checks.items()}).T
    tuning = validate(TUNING, [LIKE_LFW]).assign(family="all the tuning worlds")
    traits = validate(TRAITS, [replace(LIKE_LFW, repeats=PILOTS)])
    simulated = summary(pd.concat([tuning, traits]), "family").rename("simulated: {}".format)
    figures = pd.concat([(100 * real[MEASURES]).assign(forecasts=PILOTS), simulated])
    formats = ["", *[".1f"] * len(MEASURES), ".0f"]
    return figures.rename_axis("100 people, 57 times").to_markdown(floatfmt=formats) + "\n"


def errors_of_parts(world: World) -> dict[str, float]:
    """The mean error of each part of the blend, and of two readings of many pilots pooled.

    Pooling counts the tail that one pilot must extend, but leaves each probe its 99 rivals.
    """
    rng, size = np.random.default_rng(0), LIKE_LFW.people
    world, galleries = world.with_rank1(*LIKE_LFW.difficulties), size * np.array(LIKE_LFW.times)
    pilots = [
        ranks_and_rivals(world.pilot(size, rng), np.arange(size)) for _ in range(POOLED_PILOTS)
    ]
    parts = [three_forecasts(ranks, rivals, galleries)[:, 0] for ranks, rivals in pilots if rivals]
    above, tied = np.hstack([(ranks.above, ranks.tied) for ranks, _ in pilots])
    ranks = MateRanks(above, tied, np.arange(len(above)), size)
    pooled = Rivals.joined([rivals for _, rivals in pilots if rivals])
    tail = Tail(pooled.scores[:, :30], len(above) * (size - 1))
    stays_first = special.ndtr(tail.along_line(pooled.mates)) ** (galleries[0] - size)
    forecasts = dict(zip(("by order", "by value", "by ranks"), np.mean(parts, axis=0), strict=True))
    forecasts["pooled, by value"] = three_forecasts(ranks, pooled, galleries)[1, 0]
    forecasts["pooled, raw scores"] = np.mean(ranks.hits() * stays_first)
    truth = world.true_rank1(int(galleries[0]), 20_000, rng)
    return {name: 100 * (forecast - truth) for name, forecast in forecasts.items()}


def parts_table() -> str:
    """The table of `errors_of_parts`, in points."""
    errors = pd.DataFrame({name: errors_of_parts(w) for name, w in _WORLDS_IN_PARTS.items()}).T
    return errors.rename_axis("mean error, simulated").to_markdown(floatfmt=".1f") + "\n"


def with_targets(figures: pd.DataFrame) -> tuple[pd.DataFrame, list[str]]:
    """The table as text, with any target in brackets, and the targets that it misses."""
    table = figures.map("{:.1f}".format).assign(forecasts=figures.forecasts)
    misses = []
    for row, targets in TARGETS.items():
        for measure, target in zip(MEASURES, targets, strict=True):
            if np.isnan(target):
                continue
            value = round(abs(figures.loc[row, measure]), 1)
            is_met = value >= target if measure == "coverage" else value <= target
            table.loc[row, measure] += f" ({target:g}{'' if is_met else ', missed'})"
            if not is_met:
                misses.append(f"{measure} of {row[0]} at {row[1]} times")
    return table.rename_axis(["pilot", "times"]).reset_index(), misses


def main() -> None:
    """Run it all, or the part that is asked for."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pilots-of-100", action="store_true")
    is_partial = parser.parse_args().pilots_of_100
    PILOT_FIGURES.write_text(f"{from_pilots_of_100()}\n{parts_table()}", encoding="utf-8")
    print(PILOT_FIGURES.read_text(encoding="utf-8"))
    if is_partial:
        return

    real = on_real_data()
    designs = [SMALL, LARGE, OPEN_SET, *LIMIT_DESIGNS]
    forecasts = validate(HELD_OUT, designs)
    simulated = summary(forecasts[forecasts.family != "twins"], ["design", "times"])
    simulated = simulated.loc[
        [(design.name, times) for design in designs for times in design.times]
    ]
    table, misses = with_targets(pd.concat([simulated, real]))

    main_designs = forecasts[forecasts.design.isin([SMALL.name, LARGE.name])]
    coverage = summary(main_designs, ["family", "design", "times"]).coverage
    families = coverage.unstack(["design", "times"])
    families.columns = [f"{design}, {times}×" for design, times in families.columns]
    too_low = families.drop("twins").min(axis=1) < LEAST_COVERAGE_OF_A_FAMILY
    misses += [f"coverage of {family}" for family in too_low.index[too_low]]
    of_large = forecasts[forecasts.design == LARGE.name]
    families["warned, of 1,000"] = 100 * of_large.groupby("family").warned.mean()

    tables = table.to_markdown(index=False), families.to_markdown(floatfmt=".0f")
    FIGURES.write_text("\n\n".join(tables) + "\n", encoding="utf-8")
    print(FIGURES.read_text(encoding="utf-8"))
    if misses:
        sys.exit(f"Missed: {'; '.join(misses)}")


if __name__ == "__main__":
    main()
