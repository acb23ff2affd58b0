"""The public data sets of the real-data chapters, each read by one call. None uses the network."""

from typing import Any

import pandas as pd

from biocap_core.app.inputs import read_scores
from biocap_core.app.public_data import public_folder
from biocap_core.app.sample_inputs import read_samples
from biocap_core.data import SampleSet, ScoreSet


def load_orl() -> SampleSet:
    """The ORL faces of AT&T Laboratories Cambridge. `biocap fetch` downloads them.

    Returns
    -------
    SampleSet
        Ten grey images of each of 40 people; ``features`` has the shape (400, 112 × 92).

    Examples
    --------
    >>> faces = load_orl()
    >>> faces.identities, faces.image_shape
    (40, (112, 92))
    """
    return read_samples(public_folder("orl"))


def load_yaleb() -> SampleSet:
    """The cropped Extended Yale B faces, without the ambient images, which show no face.

    Returns
    -------
    SampleSet
        Each person under many lights; ``features`` has the shape (images, pixels).

    Examples
    --------
    >>> load_yaleb().image_shape
    (192, 168)
    """
    return read_samples(public_folder("yaleb"), exclude="*Ambient*")


def load_lfw() -> SampleSet:
    """Labeled Faces in the Wild, as dlib's network encodes them.

    Returns
    -------
    SampleSet
        ``features`` has the shape (faces, 128).

    Examples
    --------
    >>> load_lfw().features.shape[1]
    128
    """
    return read_samples(public_folder("lfw") / "dlib.npz")


def load_bssr1(**options: Any) -> ScoreSet:
    """Two face and two fingerprint matchers from NIST's BSSR1. `biocap fetch` downloads them.

    Parameters
    ----------
    **options
        Those of `read_scores`, such as ``failed``.

    Returns
    -------
    ScoreSet
        Four matrices of shape (517, 517).

    Examples
    --------
    >>> load_bssr1().names
    ('face-C', 'face-G', 'finger-left', 'finger-right')
    """
    return read_scores(sorted(public_folder("bssr1").glob("*.csv")), **options)


def load_voxceleb() -> tuple[dict[str, pd.DataFrame], pd.DataFrame]:
    """Two speaker recognisers' scores on one list of VoxCeleb trials.

    Returns
    -------
    trials : dict of DataFrame
        For ``"L"`` and ``"V2"``, a row for each trial: ``ref_file``, ``com_file``, the score ``sc``
        and the label ``lab``, which is 1 if it is mated.
    speakers : DataFrame
        A row for each ``person``, with their gender and nationality.

    Examples
    --------
    >>> trials, speakers = load_voxceleb()
    >>> list(trials)
    ['L', 'V2']
    """
    folder = public_folder("voxceleb")
    trials = {
        name: pd.read_csv(folder / f"resnetse34{name.lower()}.csv.gz") for name in ("L", "V2")
    }
    return trials, pd.read_csv(folder / "speakers.csv")
