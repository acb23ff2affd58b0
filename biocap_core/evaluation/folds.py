"""The one splitter: every cross-validation in biocap keeps a person within one fold."""

import numpy as np


def subject_folds(person: np.ndarray, folds: int = 5, seed: int = 0) -> np.ndarray:
    """Deal people at random into ``folds`` folds of nearly equal numbers.

    Parameters
    ----------
    person : ndarray, shape (rows,)
        The person in each row.

    Returns
    -------
    ndarray of int, shape (rows,)
        Each row's fold. With fewer people than folds, each person is a fold.
    """
    people, row_person = np.unique(person, return_inverse=True)
    return (np.random.default_rng(seed).permutation(len(people)) % folds)[row_person]
