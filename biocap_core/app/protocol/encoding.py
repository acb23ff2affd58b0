"""Which encoders and matchers each input gets, from --encoder and --matcher."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from biocap_core.app.messages import WARNING, examples
from biocap_core.app.options.inputs import EncodingOptions
from biocap_core.app.protocol.bits import as_bits, not_bits
from biocap_core.app.protocol.checks import ask
from biocap_core.app.protocol.checks.samples import Unencoded
from biocap_core.app.protocol.enrolment import enrolled
from biocap_core.app.protocol.record import Protocol
from biocap_core.app.protocol.trial_set import TrialSet
from biocap_core.app.reading.columns import column_option
from biocap_core.app.reading.onnx_encoder import OnnxEncoder
from biocap_core.capacity.screening import Screened
from biocap_core.data import SampleSet
from biocap_core.errors import InputError
from biocap_core.matching.encoders import BUILT_IN, PIXELS, Encoder, IrisCode
from biocap_core.matching.matchers import LABELS, Rotations, is_binary
from biocap_core.resample import Shape

# In order of preference: the first is the usual one, and wins a tie.
FOR_NUMBERS = ("cosine", "euclidean", "plda")
FOR_BITS = ("hamming", "plda")


@dataclass(frozen=True)
class Encoding:
    """How an input's features were made, and the matchers that are to compare them.

    Attributes
    ----------
    image_shape
        The shape of the images before encoding, or None if the input held features.
    """

    encoder: Encoder = PIXELS
    matchers: tuple[str, ...] = FOR_NUMBERS
    image_shape: Shape | None = None

    @property
    def rotations(self) -> Rotations | None:
        """The shifts that the Hamming distance tries."""
        return self.encoder.rotations(self.image_shape) if self.image_shape else None

    def name_of(self, matcher: str) -> str:
        """The matcher's key in the results of `biocap capacity`."""
        return matcher if self.encoder == PIXELS else f"{self.encoder.name}-{matcher}"

    def label_of(self, matcher: str) -> str:
        """The matcher and its encoder in words: ``cosine similarity on LBP histograms``."""
        return LABELS[matcher] + (f" on {self.encoder.label}" if self.image_shape else "")


Encoded = list[tuple[SampleSet, Encoding]]


@dataclass(frozen=True, eq=False)
class StudiedInput:
    """An input of `capacity` under each encoder, and its matchers' scores on any stated trials."""

    encodings: list[tuple[Screened, Encoding]]
    trials: TrialSet | None = None


def encoders_of(options: EncodingOptions) -> list[Encoder]:
    """The encoders that the ``options`` name. A model is opened, and so checked, at once."""
    names = dict.fromkeys(options.encoder)
    for_onnx = options.scaling, options.bgr, options.onnx_output
    if any(for_onnx) and names.keys() <= BUILT_IN.keys():
        raise InputError(
            "--scaling, --bgr and --onnx-output are for an ONNX model, and --encoder names none"
        )
    encoders = [encoder_called(name, *for_onnx) for name in names]
    unused = set(options.onnx_output) - {getattr(encoder, "output", "") for encoder in encoders}
    if unused:
        raise InputError(f"--onnx-output {min(unused)}: no model has an output of that name")
    if len({encoder.name for encoder in encoders}) < len(encoders):
        raise InputError("two encoders have one name; rename the file of the ONNX model")
    return encoders or [PIXELS]


@dataclass(frozen=True)
class Input:
    """The protocol and the samples of one input, with those of --gallery and --distractors."""

    protocol: Protocol
    samples: SampleSet
    gallery: SampleSet | None = None
    distractors: SampleSet | None = None


def encode_all(
    inputs: Sequence[Input],
    encoders: Sequence[Encoder],
    options: EncodingOptions,
    max_matchers: int | None,
) -> list[Encoded]:
    """Each input under each of its encoders, with its gallery enrolled.

    By default, an input gets up to ``max_matchers`` of the matchers that suit it.
    """
    sets = [given.samples for given in inputs]
    if list(encoders) != [PIXELS] and not any(samples.image_shape for samples in sets):
        raise InputError(
            f"--encoder is for images, and {sets[0].name} holds features; leave it out, or give "
            "a folder, or an array of shape (samples, height, width)"
        )
    wanted = _wanted_matchers([samples.name for samples in sets], options.matcher)
    encoded = []
    for given in inputs:
        matchers = tuple(dict.fromkeys(wanted[given.samples.name] or wanted[""]))
        encoded.append(
            [
                _encoded(given, encoder, matchers, options, max_matchers)
                for encoder in (encoders if given.samples.image_shape else [PIXELS])
            ]
        )
    used = {name for of_input in encoded for _, how in of_input for name in how.matchers}
    if "hamming" not in used and any("hamming" in matchers for matchers in wanted.values()):
        raise not_bits(sets[0].name)
    return encoded


def _wanted_matchers(names: list[str], given: list[str]) -> dict[str, list[str]]:
    """The values of --matcher by the name of their input, and under ``""`` those for all."""
    wanted: dict[str, list[str]] = {name: [] for name in ("", *names)}
    for name, _, matcher in (option.rpartition("=") for option in given):
        if name not in wanted:
            raise InputError(f"--matcher: no input is called {name!r}, only {examples(names)}")
        wanted[name].append(matcher)
    return wanted


def _suitable_matchers(
    samples: SampleSet, has_bits: bool, wanted: tuple[str, ...], max_matchers: int | None
) -> tuple[str, ...]:
    if wanted:
        return tuple(matcher for matcher in wanted if has_bits or matcher != "hamming")
    usual = (FOR_BITS if has_bits else FOR_NUMBERS)[:max_matchers]
    # PLDA searches a fifth of the people at a time, and so could not keep a stated protocol.
    is_stated = samples.is_enrolled is not None or samples.provenance.protocols[0].trials
    return tuple(matcher for matcher in usual if matcher != "plda" or not is_stated)


def _encoded(
    given: Input,
    encoder: Encoder,
    wanted: tuple[str, ...],
    options: EncodingOptions,
    max_matchers: int | None,
) -> tuple[SampleSet, Encoding]:
    shape = given.samples.image_shape
    gallery, distractors = (
        None if part is None else encoder.encode(part)
        for part in (given.gallery, given.distractors)
    )
    encoded = encoder.encode(given.samples)
    encoded = enrolled(encoded, gallery, distractors, given.protocol)
    if encoded.masks is not None and "hamming" not in wanted and not is_binary(encoded.features):
        raise _masks_without_code(encoded.name, given.protocol)
    notes = ask([Unencoded(encoded, wanted)] if shape is None else [], options.accept)
    provenance = replace(encoded.provenance.with_notes(*notes), protocols=(given.protocol,))
    encoded = replace(encoded, provenance=provenance)
    is_said_to_be_code = encoded.masks is not None or set(wanted) - {"plda"} == {"hamming"}
    if shape is None and is_said_to_be_code:
        encoded = as_bits(encoded)
    elif shape and isinstance(encoder, IrisCode):
        encoded = _with_warning_if_no_strip(encoded, shape)
    has_bits = (shape is None and is_said_to_be_code) or is_binary(encoded.features)
    matchers = _suitable_matchers(encoded, has_bits, wanted, max_matchers)
    if not matchers:
        raise not_bits(encoded.name if encoder == PIXELS else encoder.name)
    if encoded.pool == "mean" and "hamming" in matchers:
        raise InputError(f"{encoded.name}: the mean of binary codes is no code; pass --pool best")
    return encoded, Encoding(encoder, matchers, shape)


def _masks_without_code(name: str, protocol: Protocol) -> InputError:
    masks = dict.fromkeys(mask for file in protocol.files for mask in file.roles.get("mask", ()))
    ignoring = " ".join(column_option("ignore", mask) for mask in list(masks)[:9])
    return InputError(
        f"{name}: has masks, and features of more than two values; if those are packed bits, pass "
        f"--matcher hamming, and if not, {ignoring}"
    )


def _with_warning_if_no_strip(irises: SampleSet, shape: Shape) -> SampleSet:
    if max(shape) >= 2 * min(shape):
        return irises
    warning = (
        f"{WARNING}the images of {irises.name} are {shape[0]}x{shape[1]}, and an unwrapped iris "
        "is a long strip. --encoder iris does not find or unwrap an iris in a picture."
    )
    return replace(irises, provenance=irises.provenance.with_notes(warning))


def encoder_called(
    name: str, scaling: str | None = None, bgr: bool = False, outputs: Sequence[str] = ()
) -> Encoder:
    """One of `BUILT_IN`, or the ONNX model at this path, as `OnnxEncoder.load` takes it."""
    if name in BUILT_IN:
        return BUILT_IN[name]
    return OnnxEncoder.load(name, scaling, bgr, outputs)
