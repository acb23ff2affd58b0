"""`fuse --samples`: several embeddings or encoders of the same samples, as one `ScoreSet`."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from biocap_core.app.messages import WARNING, counted_examples, examples, with_ids
from biocap_core.app.options.commands import FusionOptions
from biocap_core.app.protocol.checks import ask, questioned
from biocap_core.app.protocol.checks.samples import SameSamples
from biocap_core.app.protocol.encoding import Encoded, Encoding
from biocap_core.app.protocol.enrolment import joined_provenance
from biocap_core.app.protocol.recipe import Recipe
from biocap_core.app.protocol.same_samples import same_samples
from biocap_core.app.protocol.sentence import left_out_clause, pooling_clause, searches_sentence
from biocap_core.app.reading.onnx_encoder import OnnxEncoder
from biocap_core.capacity.plda import Plda
from biocap_core.capacity.plda_fitting import MIN_PEOPLE, fit_plda
from biocap_core.capacity.screening import Screened, order_by_values, screen
from biocap_core.data import SampleSet, ScoreSet
from biocap_core.errors import InputError
from biocap_core.matching.encoders import IrisCode
from biocap_core.matching.gallery import Gallery
from biocap_core.matching.searches import is_uneven, probes_to_search
from biocap_core.parallel import announce


def score_inputs(
    inputs: Sequence[Encoded], options: FusionOptions
) -> tuple[ScoreSet, dict[str, Recipe]]:
    """A matcher for each input, encoder and matcher named, and the recipe of each, by name."""
    seed = options.seed
    encodings = [encoding for encoded in inputs for _, encoding in encoded]
    given = [samples for encoded in inputs for samples, _ in encoded]
    notes = [note for samples in given for note in _cautions(questioned(screen(samples), options))]
    sets = same_samples(given)
    notes += ask([SameSamples(sets)], options.accept)
    is_training = np.zeros(len(sets[0].labels), bool)
    clause = sets[0].provenance.compared
    if any("plda" in encoding.matchers for encoding in encodings):
        is_training = _half_of_the_people(sets, seed)
        trained = len(set(sets[0].labels[is_training]))
        clause += f"; {trained:,} other people trained PLDA, and are in no search"
    tested = [samples.take(~is_training) if is_training.any() else samples for samples in sets]
    pairs = zip(tested, encodings, strict=True)
    is_fused = sum(len(encoding.matchers) for encoding in encodings) > 1
    rows = min(
        (probes_to_search(samples, seed, how.rotations, is_fused) for samples, how in pairs),
        key=len,
    )
    probes = len(tested[0].probe_rows)
    if len(rows) < probes:
        clause += f"; to bound the cost, they are a random sample of {probes:,} probes"

    groups = next((samples.groups for samples in tested if samples.groups is not None), None)
    matchers, unmerged, recipes = [], [], {}
    for name, (place, matcher) in named_matchers(inputs).items():
        announce(f"Scoring {name}")
        samples = replace(tested[place], groups=groups)
        plda = _plda(sets[place].take(is_training), seed) if matcher == "plda" else None
        recipes[name] = recipe_of(samples, encodings[place], matcher, plda)
        if samples.is_enrolled is not None:
            recipes[name] = replace(recipes[name], enrol=options.enrol, pool=samples.pool)
        gallery = Gallery(samples.take(rows), samples.take(samples.gallery_rows))
        matchers.append(gallery.matcher(name, matcher, recipes[name].scores))
        if gallery.is_merged:
            unmerged.append(gallery.trials(name, matcher, recipes[name].scores))
        notes.append(f"{name}: the matcher is {encodings[place].label_of(matcher)}.")
    scores = gallery.score_set(matchers, unmerged)
    clause = (
        pooling_clause(tested[0]) + left_out_clause(0, gallery.left_out, options.apart) + clause
    )
    sentence = searches_sentence(scores, len(gallery.entries.labels), left_out=clause)
    return replace(scores, provenance=joined_provenance(sets, notes, sentence)), recipes


def named_matchers(inputs: Sequence[Encoded]) -> dict[str, tuple[int, str]]:
    """For each matcher's name in the report: its place among the encoded sets, and its kind."""
    encoded = [pair for of_input in inputs for pair in of_input]
    encodings = [encoding for _, encoding in encoded]
    named: dict[str, tuple[int, str]] = {}
    for place, (samples, encoding) in enumerate(encoded):
        for matcher in encoding.matchers:
            name = _matcher_name(samples, encoding, matcher, len(inputs), encodings)
            if name in named:
                raise InputError(
                    f"two matchers are called {name!r}; name the inputs with NAME=PATH"
                )
            named[name] = place, matcher
    return named


def _plda(training: SampleSet, seed: int) -> Plda:
    usable = training if training.is_failed is None else training.take(~training.is_failed)
    return fit_plda(screen(usable).samples, seed)


def _matcher_name(
    samples: SampleSet,
    encoding: Encoding,
    matcher: str,
    input_count: int,
    all_encodings: Sequence[Encoding],
) -> str:
    """INPUT-ENCODER-MATCHER, with only the parts that tell the matchers apart."""
    encoders = {used.encoder.name for used in all_encodings if used.image_shape}
    parts = (
        samples.name if input_count > 1 else "",
        encoding.encoder.name if len(encoders) > 1 and encoding.image_shape else "",
        matcher if len(encoding.matchers) > 1 else "",
    )
    return "-".join(filter(None, parts)) or samples.name


def _cautions(screened: Screened) -> Iterator[str]:
    samples = screened.everyone
    yield from screened.samples.provenance.notes
    groups = screened.duplicates
    if groups:
        yield with_ids(
            f"{WARNING}{samples.name} has duplicate samples, which distort every figure here; "
            "remove them and run again.",
            examples(groups[0], 2),
        )
    if is_uneven(samples):
        most_sampled = np.bincount(samples.person).argmax()
        yield with_ids(
            f"{WARNING}every probe counts alike here, and a few people have most of them. So they "
            "decide the figures. Keep as many samples of them as of others, or leave them out "
            "with --ignore.",
            examples([samples.labels[samples.enrolled_rows[most_sampled]]]),
        )
    if screened.outliers:
        what = f"{WARNING}samples of {samples.name} far from all the others, as if on another scale"
        yield counted_examples(what, screened.outliers)
    if screened.telltales:
        yield (
            f"{WARNING}in {samples.name}, feature {screened.telltales[0] + 1} numbers the rows or "
            "the people. If it is a label, leave it out with --column ignore=NAME."
        )


def _half_of_the_people(sets: Sequence[SampleSet], seed: int) -> np.ndarray:
    """A mask of the rows that train PLDA. Fused matchers share a gallery, so all lose them."""
    person = sets[0].person
    people = person[order_by_values(min(sets, key=lambda samples: samples.name))]
    people = people[np.append(True, np.diff(people) != 0) & (np.bincount(person)[people] > 1)]
    if len(people) < 2 * MIN_PEOPLE:
        raise InputError(
            f"--matcher plda is trained on half of the people, and so needs {2 * MIN_PEOPLE} with "
            f"two samples or more, not {len(people)}; pass --matcher cosine"
        )
    return np.isin(person, np.random.default_rng(seed).permutation(people)[: len(people) // 2])


def recipe_of(samples: SampleSet, encoding: Encoding, matcher: str, plda: Plda | None) -> Recipe:
    """How a saved model is to repeat this matcher."""
    encoder, size = encoding.encoder, samples.features.shape[1]
    recipe = Recipe(
        samples.name,
        encoder.name,
        matcher,
        size,
        encoding.image_shape,
        samples.feature_names,
        plda=plda,
    )
    if isinstance(encoder, IrisCode) and encoding.image_shape:
        return replace(recipe, wavelength=encoder.wavelength(max(encoding.image_shape)))
    if not isinstance(encoder, OnnxEncoder):
        return recipe
    path = str(encoder.path.absolute())
    return replace(
        recipe,
        encoder=path,
        scaling=encoder.scaling,
        bgr=encoder.bgr,
        output=encoder.output,
        sha256=encoder.digest,
        weights_sha256=encoder.weights_digests,
    )
