"""The public data sets of the real-data chapters: where they are kept, and how to get them."""

import os
from pathlib import Path

from biocap_core.errors import InputError

_HOW_TO_GET = {
    "orl": "run `biocap fetch`",
    "bssr1": "run `biocap fetch`",
    "yaleb": "obtain the cropped Extended Yale B images from their authors, and put their "
    "folders yaleB01, yaleB02, ... there",
    "lfw": "make dlib.npz as the chapter on LFW describes, and put it there",
    "voxceleb": "make its three files as the chapter on VoxCeleb describes, and put them there",
}


def data_root() -> Path:
    """The folder BIOCAP_DATA or, if that is not set, the user's cache."""
    root = os.environ.get("BIOCAP_DATA")
    if root:
        return Path(root).expanduser()
    import pooch

    return Path(pooch.os_cache("biocap"))


def has_public(name: str) -> bool:
    """Whether a public data set is on this machine.

    Parameters
    ----------
    name : str
        ``"orl"``, ``"yaleb"``, ``"lfw"``, ``"bssr1"`` or ``"voxceleb"``.

    Examples
    --------
    >>> from biocap_core import load_orl
    >>> faces = load_orl() if has_public("orl") else None
    """
    if name not in _HOW_TO_GET:
        raise InputError(f"no public data set is called {name!r}; known: {', '.join(_HOW_TO_GET)}")
    return any((data_root() / name).glob("[!.]*"))


def public_folder(name: str) -> Path:
    """The folder of one of those data sets. It never uses the network."""
    folder = data_root() / name
    if not has_public(name):
        raise InputError(
            f"{folder}: the data set is not there; {_HOW_TO_GET[name]}, "
            f"or set BIOCAP_DATA to a folder that holds {name}/"
        )
    return folder


def fetch() -> dict[str, Path]:
    """Download whichever of ORL and BSSR1 is missing, check it, and return both folders."""
    from biocap_core.app.download import SOURCES, install

    folders = {name: data_root() / name for name in SOURCES}
    failures = []
    for name, source in SOURCES.items():
        try:
            install(source, folders[name])
        except InputError as error:  # One host being down should not cost the other data set.
            failures.append(str(error))
    if failures:
        raise InputError(". ".join(failures))
    return folders
