"""Every check, in one list. Values may stop a run here, and nowhere choose how it is read."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from biocap_core.app.messages import WARNING
from biocap_core.app.options.inputs import FileOptions
from biocap_core.app.options.values import choice, texts
from biocap_core.app.protocol.checks import codes, files, people, samples, scores, selves, truth
from biocap_core.app.protocol.checks.doubt import Doubt, Findings
from biocap_core.app.protocol.decide import Decided
from biocap_core.app.protocol.self_comparisons import SAME_SAMPLE
from biocap_core.app.reading.samples import ReadSamples
from biocap_core.capacity.screening import Screened
from biocap_core.data import SampleSet
from biocap_core.errors import InputError
from biocap_core.parallel import thread_map


@dataclass(frozen=True)
class Check:
    """A doubt that stops a run, unless --accept gives its ``name``.

    Attributes
    ----------
    sees, settles
        Its line in the manual: the evidence, and the way out.
    accepting
        What accepting it says.
    finders
        The function that looks for it, by the type of what it looks at. Those that have none are
        asked where the evidence is, as by a model.
    """

    name: str
    sees: str
    settles: str
    accepting: str
    finders: Mapping[type, Callable[[Any], Findings]] = field(default_factory=dict)


_CHECKS = (
    Check(
        "encoding",
        "names with accents that match nothing in another file",
        "`--encoding NAME`",
        "the names that match in no other file are other people",
        {files.Spellings: files.unmatched_accents},
    ),
    Check(
        "similar-ids",
        "IDs that differ only by leading zeros, `.0` or case",
        "spelling them alike",
        "IDs that are spelled differently are different people or samples",
        {
            files.Spellings: files.similar_ids,
            Decided: truth.misspelt_mates,
            ReadSamples: samples.names_in_two_spellings,
        },
    ),
    Check(
        "parts",
        "Parquet files of one folder that look like parts of one table",
        "giving their folder",
        "each Parquet file is an input of its own",
        {
            files.ScoreFiles: files.parts_as_matchers,
            samples.SampleFiles: samples.parts_as_data_sets,
        },
    ),
    Check(
        "placeholder",
        "a person called `unknown`, `junk`, `-1` or the like",
        "`--ignore LABEL`",
        "each such label is one real person",
        {people.Labelled: people.placeholder, Decided: truth.mate_of_strangers},
    ),
    Check(
        "summary",
        "a row or column such as `Total`",
        "`--ignore LABEL`",
        "that label is a real person",
        {people.Labelled: people.summary},
    ),
    Check(
        "missing-samples",
        "one of several inputs lacks over half of the samples or probes",
        "giving each the same ones",
        "that input failed on all those samples",
        {Decided: truth.missing_probes, samples.SameSamples: samples.missing_samples},
    ),
    Check(
        "unmarked-attacks",
        "probes that `--ignore` took from one input as attacks, still in another",
        "marking them in both",
        "those probes are no attacks",
        {files.ScoreFiles: files.unmarked_attacks},
    ),
    Check(
        "sides",
        "no header, and a first column whose IDs each have several mates",
        "`--transpose`",
        "the first column holds the probes",
        {Decided: truth.gallery_first},
    ),
    Check(
        "partial-truth",
        "probes with no row in the truth",
        "a row for each, blank for a stranger",
        "the probes that the truth lacks have no mate",
        {Decided: truth.partial_truth},
    ),
    Check(
        "second-truth",
        "a column of labels that the people, the truth or equal IDs contradict",
        "`--column mated=NAME` or `ignore=NAME`",
        "it is right that the two differ",
        {files.ScoreFiles: files.unnamed_label, Decided: truth.second_truth},
    ),
    Check(
        "own-decision",
        "labels that change exactly at a threshold",
        "`--column ignore=NAME`",
        "the labels are the truth, and the matcher makes no error",
        {Decided: truth.own_decision},
    ),
    Check(
        "all-pairs",
        "every sample against every sample, with nobody named",
        "`--pattern` or `--labels`",
        "equal IDs are two captures of one person",
        {Decided: selves.all_pairs},
    ),
    Check(
        SAME_SAMPLE,
        "IDs on both sides that were read as one sample and score as two, or the reverse",
        "`--apart id`",
        "a probe and an entry with one ID are two captures",
        {Decided: selves.same_sample},
    ),
    Check(
        "direction",
        "mates that score worse than chance, by 2.5 standard errors",
        "`--distance NAME`",
        "the scores are the right way up, and the matcher is that poor",
        {scores.AllScored: scores.wrong_way_up},
    ),
    Check(
        "ids-as-scores",
        "whole numbers that look like IDs, and put the mates no higher than chance",
        "a row for each candidate",
        "those numbers are scores, and the matcher is that poor",
        {scores.Scored: scores.ids_as_scores},
    ),
    Check(
        "empty-cells",
        "a matrix with most non-mated pairs empty or 0, or over a quarter empty and few mated ones",
        "`--trials`, with `--failed 0` for zeros",
        "every pair was compared, and an empty cell or a 0 is what the matcher gave",
        {scores.Scored: scores.empty_cells},
    ),
    Check(
        "failure-code",
        "a value such as 9999, −1 or −3.4e38, far from the other scores",
        "`--failed VALUE`, or `--failed none`",
        "that value is a score like any other",
        {scores.Scored: codes.failure_codes},
    ),
    Check(
        "perfect-scores",
        "mates that share the best score, with no other near it",
        "`--ignore` for each copy, or `--apart id`",
        "no probe is a copy of an enrolled sample",
        {scores.Scored: scores.perfect_scores},
    ),
    Check(
        "samples-in-columns",
        "a square array whose labels fit its columns far better",
        "`--transpose`",
        "each row is a sample",
        {ReadSamples: samples.samples_in_columns},
    ),
    Check(
        "shared-names",
        "embeddings whose people match within each `site`, or the like, and not across",
        "`--column person=NAME` for both columns",
        "a name is one person throughout",
        {ReadSamples: samples.shared_names},
    ),
    Check(
        "packed-bits",
        "whole numbers that spread evenly over all their values",
        "`--matcher hamming`",
        "the features are numbers, and no packed bits",
        {samples.Unencoded: samples.packed_bits},
    ),
    Check(
        "mask-polarity",
        "masks that leave under half of the bits valid",
        "inverting them, if they mark noise",
        "the masks mark the valid bits, few as they are",
        {samples.Unencoded: samples.mask_polarity},
    ),
    Check(
        "duplicates",
        "copies of samples: over two, and over half the square root of the number of probes",
        "removing them",
        "the copies are separate captures that came out the same",
        {samples.Features: samples.duplicates},
    ),
    Check(
        "label-feature",
        "a feature that numbers the rows or the people",
        "`--column ignore=NUMBER`",
        "that feature is a measurement, and no label",
        {samples.Features: samples.label_feature},
    ),
    Check(
        "score-range",
        "in `apply`, scores unlike those of training",
        "the right file for each matcher",
        "the scores are this matcher's, though they differ from those of training",
    ),
    Check(
        "feature-names",
        "features with other names than in training, or out of order beside an array",
        "renaming or sorting them",
        "the features are in one order, whatever their names",
    ),
    Check(
        "single-comparisons",
        "in `apply`, a search for a model of 1:1 trials; only `accepted` is left out",
        "a model of searches",
        "each pair is a 1:1 decision of its own, and no part of a search",
    ),
)
CHECKS = {check.name: check for check in _CHECKS}


def accepted_checks(accept: Any) -> list[str]:
    """None, the name of one check or a list of them, as a list."""
    return [choice("accept", name, CHECKS) for name in texts("accept", accept)]


def stop_unless_accepted(name: str, evidence: str, accepted: Collection[str]) -> str:
    """Raise `InputError` with the ``evidence``, which ends with the way to mend it.

    If the check is accepted, return the warning that is to stand beside the answer.
    """
    accepting = CHECKS[name].accepting
    if name not in accepted:
        raise InputError(f"{evidence}. If {accepting}, pass --accept {name}")
    return f"{WARNING}by --accept {name}, this takes it that {accepting}."


def ask(subjects: Iterable[object], accepted: Collection[str]) -> list[str]:
    """Run each check that looks at one of these. Return the notes, or tell of every doubt."""

    def findings(subject: object) -> list[tuple[str, Doubt | str]]:
        finders = ((check.name, check.finders.get(type(subject))) for check in _CHECKS)
        return [(name, found) for name, find in finders if find for found in find(subject)]

    accepted, notes, stops = accepted_checks(list(accepted)), [], []
    for of_subject in thread_map(findings, list(subjects), "Checking"):
        for name, found in of_subject:
            try:
                notes.append(
                    stop_unless_accepted(name, found.evidence, accepted)
                    if isinstance(found, Doubt)
                    else found
                )
            except InputError as stop:
                stops.append(str(stop))
    if stops:
        raise InputError(". Also, ".join(dict.fromkeys(stops)))
    return notes


def questioned_input(read: ReadSamples, accepted: Collection[str]) -> SampleSet:
    """An input's samples, with the notes of the checks on who is in them."""
    labelled = people.Labelled(read.samples.name, Counter(read.samples.labels.tolist()))
    notes = ask([read, labelled], accepted)
    return replace(read.samples, provenance=read.samples.provenance.with_notes(*notes))


def questioned(screened: Screened, options: FileOptions) -> Screened:
    """Screened samples, with the notes of the checks on their features."""
    are_stated = any(pair.startswith("features=") for pair in options.column)
    notes = ask([samples.Features(screened, are_stated)], options.accept)
    provenance = screened.samples.provenance.with_notes(*notes)
    return (
        replace(screened, samples=replace(screened.samples, provenance=provenance))
        if notes
        else screened
    )
