"""What `capacity` says to change: how many samples to enrol, and how many bytes to store."""

from dataclasses import dataclass

import numpy as np

from biocap_core.app.options.commands import CapacityOptions
from biocap_core.app.study.dataset import EncodedDataset
from biocap_core.errors import InputError
from biocap_core.parallel import announce
from biocap_core.planning.codec import MATCHERS
from biocap_core.planning.enrolment import Enrolment, plan_enrolment
from biocap_core.planning.template_size import TemplateSizes, template_sizes


@dataclass(frozen=True, eq=False)
class Plans:
    """Each plan for one matcher, which is ``called`` so in a sentence, or why there is none."""

    called: str = ""
    enrolment: Enrolment | None = None
    sizes: TemplateSizes | None = None
    why_no_enrolment: str = ""
    why_no_sizes: str = ""
    #: The setting, such as the session, that a probe and its mates may not share.
    apart: str | None = None


def no_plans(why: str, options: CapacityOptions) -> Plans:
    """Neither plan, for this reason. It stops if a codec was asked for."""
    return Plans(why_no_enrolment=why, why_no_sizes=_unless_asked(why, options))


def plans_for(dataset: EncodedDataset, matcher: str, options: CapacityOptions) -> Plans:
    """Both plans, for a ``matcher`` that needs no training."""
    announce(f"{dataset.name}: more samples, and smaller templates")
    samples, fpir, seed = dataset.screened.everyone, options.fpir, options.seed
    enrolment = sizes = None
    why_no_enrolment = why_no_sizes = ""
    # Screening ordered each person's samples by their values, and --enrol takes the file's first.
    as_given = samples.take(np.argsort(samples.row_numbers, kind="stable"))  # type: ignore[arg-type]
    apart = next((read.apart for read in samples.provenance.protocols if read.apart), None)
    rotations = dataset.encoding.rotations if matcher == "hamming" else None
    try:
        enrolment = plan_enrolment(
            as_given, matcher, options.pool, fpir=fpir, rotations=rotations, seed=seed
        )
    except InputError as error:
        why_no_enrolment = str(error).removeprefix(f"{samples.name}: ")
    try:
        if matcher not in MATCHERS:
            raise InputError("a codec is for embeddings, and these are bits already")
        sizes = template_sizes(samples, matcher, options.template_bytes, fpir, seed)
    except InputError as error:
        why_no_sizes = _unless_asked(str(error).removeprefix(f"{samples.name}: "), options)
    called = dataset.matchers[dataset.encoding.name_of(matcher)].called
    return Plans(called, enrolment, sizes, why_no_enrolment, why_no_sizes, apart)


def _unless_asked(why: str, options: CapacityOptions) -> str:
    if options.template_bytes:
        raise InputError(f"--template-bytes: {why}; leave the option out")
    return why
