"""A true lower bound on the information that two captures share, from searches among strangers.

It is the contrastive bound of van den Oord, Li and Vinyals. It holds for any scores, however wrong
their model, and cannot exceed the logarithm of the gallery's size.
"""

import numpy as np

from biocap_core.data import Matrix
from biocap_core.parallel import PRODUCT_CELLS, row_blocks

#: This share of each search's belief is spread evenly, so that no wrong label costs over 4.6 nats.
UNIFORM_SHARE = 0.01


def contrastive_nats(log_ratios: Matrix, mates: np.ndarray) -> np.ndarray:
    """Each probe's term in the contrastive bound of van den Oord, Li and Vinyals, eq. (H4).

    The term is ln(Mβ), for a gallery of M. The belief β in the mate is the softmax of the probe's
    log ratios, after 1% of all belief is spread evenly.

    Parameters
    ----------
    log_ratios : ndarray or ComputedScores, shape (probes, gallery)
        Log-likelihood ratios in nats, from a model that has seen none of these people.
    mates : ndarray of int, shape (probes,)
        The column of each probe's mate.

    Returns
    -------
    ndarray, shape (probes,)
        Nats, from ln 0.01 to under ln M. Their mean estimates a lower bound on the information.

    Examples
    --------
    A sure hit among two people earns nearly ln 2, a toss-up nothing, and a sure miss ln 0.01.

    >>> log_ratios = np.array([[50.0, 0.0], [0.0, 0.0], [0.0, 50.0]])
    >>> contrastive_nats(log_ratios, mates=np.array([0, 0, 0])).round(2).tolist()
    [0.69, 0.0, -4.61]
    """
    beliefs = []
    gallery = log_ratios.shape[1]
    for rows in row_blocks(len(mates), gallery, PRODUCT_CELLS):
        ratios = log_ratios[rows]
        ratios = np.exp(ratios - ratios.max(axis=1, keepdims=True), dtype=np.float32)
        beliefs.append(ratios[np.arange(len(ratios)), mates[rows]] / ratios.sum(1, dtype=float))
    return np.log(UNIFORM_SHARE + (1 - UNIFORM_SHARE) * gallery * np.concatenate(beliefs))
