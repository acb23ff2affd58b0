"""Race `fit_codec` against faiss's PQ and OPQ, and rewrite book/codec_figures.txt.

Every code is fitted on one half of the people, and stores the other half's enrolled templates.
It runs on LFW or, without that, on simulated people. It fails if a target is missed.
"""

import sys
import time
from collections.abc import Callable
from functools import partial
from importlib.metadata import version
from pathlib import Path

import faiss
import numpy as np
import pandas as pd

from biocap_core import SampleSet, load_lfw
from biocap_core.app.public_data import has_public
from biocap_core.evaluation.intervals import Estimate, hit_rate, paired_gain
from biocap_core.matching.matchers import euclidean
from biocap_core.planning.codec import fit_codec
from biocap_core.planning.template_size import TOLERANCE, halves
from biocap_core.simulate.gaussian import gaussian_identities

FIGURES = Path(__file__).parents[1] / "book/codec_figures.txt"
SIZES = (8, 16, 32)
#: The least rank-1 on LFW, at the sizes where the codec must also be ahead of faiss.
TARGETS = {8: 0.72, 16: 0.81}
OURS = "biocap"
RoundTrip = Callable[[np.ndarray], np.ndarray]


def fit_ours(fitting: SampleSet, n_bytes: int, with_people: bool) -> RoundTrip:
    codec = fit_codec(fitting if with_people else fitting.features, n_bytes)
    return lambda templates: codec.decode(codec.encode(templates))


def fit_faiss(fitting: SampleSet, n_bytes: int, rotated: bool) -> RoundTrip:
    width = fitting.features.shape[1]
    plain, inner = faiss.IndexPQ(width, n_bytes, 8), faiss.ProductQuantizer(width, n_bytes, 8)
    # This only silences a warning, on every k-means, that faiss would like more vectors.
    plain.pq.cp.min_points_per_centroid = inner.cp.min_points_per_centroid = 1
    index: faiss.Index = plain
    if rotated:
        rotation = faiss.OPQMatrix(width, n_bytes)
        rotation.pq = inner
        index = faiss.IndexPreTransform(rotation, plain)
    index.train(fitting.features.astype(np.float32))
    assert index.sa_code_size() == n_bytes
    return lambda templates: index.sa_decode(index.sa_encode(templates.astype(np.float32)))


CODES: dict[str, Callable[[SampleSet, int], RoundTrip]] = {
    OURS: partial(fit_ours, with_people=True),
    "biocap, without labels": partial(fit_ours, with_people=False),
    "faiss PQ": partial(fit_faiss, rotated=False),
    "faiss OPQ": partial(fit_faiss, rotated=True),
}


def in_points(estimate: Estimate) -> str:
    low, high = estimate.interval
    return f"{100 * estimate.value:.1f} ({100 * low:.1f} to {100 * high:.1f})"


def race(samples: SampleSet, is_lfw: bool) -> tuple[str, list[str]]:
    """The table with its caption, and the targets that were missed."""
    fitting, unseen = halves(samples)
    templates, probes = unseen.features[unseen.enrolled_rows], unseen.features[unseen.probe_rows]
    person = unseen.person[unseen.probe_rows]

    def hits_of(gallery: np.ndarray) -> np.ndarray:
        return 1.0 * (euclidean(probes, gallery)[:].argmin(axis=1) == person)

    full = hits_of(templates)
    rows = [[4 * templates.shape[1], "full template", in_points(hit_rate(full, person)), "", ""]]
    missed = []
    for n_bytes in SIZES:
        hits = {}
        for name, fit in CODES.items():
            started = time.perf_counter()
            round_trip = fit(fitting, n_bytes)
            seconds = time.perf_counter() - started
            hits[name] = hits_of(round_trip(templates))
            lead = paired_gain(hits[OURS], hits[name], person)
            rate = in_points(hit_rate(hits[name], person))
            rows.append([n_bytes, name, rate, in_points(lead) * (name != OURS), f"{seconds:.2f}"])
            if name.startswith("faiss") and n_bytes in TARGETS and lead.value <= 0:
                missed.append(f"not ahead of {name} at {n_bytes} bytes")
        least = TARGETS.get(n_bytes, full.mean() - TOLERANCE)
        if is_lfw and hits[OURS].mean() < least:
            missed.append(f"rank-1 under {least:.1%} at {n_bytes} bytes")
    columns = ["bytes", "code", "rank-1 (%)", "biocap's lead (points)", "fitting (s)"]
    caption = (
        f"On {'LFW' if is_lfw else 'simulated people'}: fitted on {fitting.identities:,} people, "
        f"with {len(probes):,} Euclidean searches among {unseen.identities:,} others. "
        f"The 95% intervals resample people. The peer is faiss-cpu {version('faiss-cpu')}."
    )
    table = pd.DataFrame(rows, columns=columns).to_markdown(index=False, disable_numparse=True)
    return f"{table}\n\n{caption}\n", missed


if __name__ == "__main__":
    on_lfw = has_public("lfw")
    people = load_lfw() if on_lfw else gaussian_identities(1680, 3, np.geomspace(4, 0.02, 128))
    figures, misses = race(people, on_lfw)
    FIGURES.write_text(figures, encoding="utf-8")
    print(figures)
    sys.exit("; ".join(misses) or None)
