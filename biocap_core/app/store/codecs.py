"""codec-N.json: a `Codec` as plain, versioned JSON."""

import json
import os
from dataclasses import fields
from pathlib import Path
from typing import Any

import numpy as np

from biocap_core.errors import InputError
from biocap_core.planning.codec import Codec

# Stored codes also depend on the constants of `planning.codec_trellis`.
CODEC_FORMAT_VERSION = 1


def codec_document(codec: Codec) -> dict[str, Any]:
    """The contents of the codec's file."""
    stored = {name: np.asarray(value).tolist() for name, value in vars(codec).items()}
    return {"format_version": CODEC_FORMAT_VERSION, **stored}


def load_codec(path: str | os.PathLike[str]) -> Codec:
    """Read a codec that `biocap capacity --template-bytes N` wrote.

    Parameters
    ----------
    path
        The file, such as ``codec-16.json``.

    Returns
    -------
    Codec
        Ready to `~Codec.encode` templates, and to `~Codec.decode` those that it encoded before.

    Examples
    --------
    >>> from biocap_core import capacity_report
    >>> from biocap_core.simulate.gaussian import gaussian_identities
    >>> pilot = gaussian_identities(40, 2, between=[9.0] * 8)  # simulated
    >>> capacity_report(pilot, matcher="cosine", template_bytes=2).save("planned")
    >>> load_codec("planned/codec-2.json").encode(pilot.features).shape
    (80, 2)
    """
    try:
        document = json.loads(Path(path).read_bytes())
        version = document["format_version"]
        if version == CODEC_FORMAT_VERSION:
            return Codec(**{field.name: document[field.name] for field in fields(Codec)})
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    except (ValueError, KeyError, TypeError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise InputError(f"{path}: is not a codec from `biocap capacity`: {cause}") from None
    raise InputError(
        f"{path}: has format version {version!r}, and this biocap reads up to "
        f"{CODEC_FORMAT_VERSION}; upgrade biocap"
    )
