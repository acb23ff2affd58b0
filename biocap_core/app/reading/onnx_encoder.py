"""A user's own ONNX model as an encoder of images."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

import numpy as np

from biocap_core.app.messages import option_text
from biocap_core.app.options.inputs import SCALINGS
from biocap_core.app.reading.files import sha256
from biocap_core.app.reading.samples.decoding import TURNED_TO_GREY, decode_colour
from biocap_core.app.reading.samples.images import NEARLY_BLACK
from biocap_core.data import SampleSet
from biocap_core.errors import InputError
from biocap_core.matching.encoders import Encoder
from biocap_core.resample import Shape, resize

_INPUT_TYPES = {
    "tensor(float)": np.float32,
    "tensor(float16)": np.float16,
    "tensor(double)": np.float64,
    "tensor(uint8)": np.uint8,
}
# Filters overshoot black and white a little. Beyond this share of white, the scale is another.
_OVERSHOOT = 1.4


@dataclass(frozen=True)
class OnnxEncoder(Encoder):
    """A model with one input of images, and an ``output`` that holds their embeddings.

    Attributes
    ----------
    scaling
        A key of `SCALINGS`. A model's file does not hold it.
    bgr
        Whether the model takes blue first.
    digest, weights_digests
        The SHA-256 of its file, and of each other file that holds its weights, by name.
    """

    path: Path
    scaling: str
    bgr: bool
    output: str
    digest: str
    weights_digests: dict[str, str] = field(compare=False)
    session: Any = field(compare=False, repr=False)

    @classmethod
    def load(cls, name: str, scaling: str | None, bgr: bool, outputs: Sequence[str] | None) -> Self:
        """Open the model at the path ``name``, and refuse one that leaves anything to a guess.

        Of a model with several, the output is the one among ``outputs``; with None, the first.
        """
        path = Path(name).expanduser()
        if not path.is_file():
            raise InputError(
                f"--encoder {name}: there is no such file; give pixels, lbp, iris, or the path of "
                "an ONNX model"
            )
        try:
            import onnx
            import onnxruntime
        except ImportError:
            raise InputError(
                f"{path}: an ONNX model needs onnx and onnxruntime; in the checkout, run "
                "pip install '.[onnx]'"
            ) from None
        onnxruntime.set_default_logger_severity(4)
        try:
            session = onnxruntime.InferenceSession(path, providers=["CPUExecutionProvider"])
            is_graph = path.suffix != ".ort"  # That format holds its own weights.
            graph = onnx.load(path, "protobuf", load_external_data=False) if is_graph else None
        except Exception as error:  # Its errors have no common class.
            raise InputError(f"{path}: cannot be loaded as an ONNX model ({error})") from None
        weights = {file: sha256(path.parent / file) for file in sorted(set(_weight_files(graph)))}
        output = _embedding_output(path, session, outputs)
        inputs = session.get_inputs()
        encoder = cls(path, scaling or "0..255", bgr, output, sha256(path), weights, session)
        if len(inputs) != 1 or inputs[0].type not in _INPUT_TYPES or encoder._layout is None:
            takes = " and ".join(f"{tensor.type} of shape {tensor.shape}" for tensor in inputs)
            raise InputError(
                f"{path}: takes {takes}, and an encoder needs one input of images, such as "
                "(batch, channels, height, width) with 1 or 3 channels; run the model yourself, "
                "and give its embeddings"
            )
        if encoder._dtype == np.uint8 and encoder.scaling != "0..255":
            raise InputError(f"{path}: takes bytes, so --scaling can only be 0..255")
        if encoder._dtype != np.uint8 and scaling is None:
            raise InputError(
                f"{path}: does not say how its pixels are scaled, and a wrong guess would lower "
                f"its accuracy unseen; pass --scaling with one of {', '.join(SCALINGS)}, as in "
                "--scaling=-1..1. Its documentation, or its code for preparing images, tells which"
            )
        if encoder.scaling == "imagenet" and encoder._channels == 1:
            raise InputError(f"{path}: takes grey images, and --scaling imagenet is for colour")
        return encoder

    @property
    def name(self) -> str:
        return self.path.stem

    @property
    def label(self) -> str:
        return f"the embeddings of {self.path.name}"

    @property
    def input_shape(self) -> Shape | None:
        height, width = self._size("H"), self._size("W")
        return (height, width) if height and width else None

    def encode(self, samples: SampleSet) -> SampleSet:
        notes, features = list(samples.provenance.notes), samples.features
        if samples.image_folder is not None:
            notes = [note for note in notes if self._channels == 1 or TURNED_TO_GREY not in note]
            if features.max() > _OVERSHOOT * 255:
                notes.append(f"{samples.name}: its floating-point pixels were taken to run to 255.")
                features = np.where(
                    features.max(axis=1, keepdims=True) > _OVERSHOOT * 255, features / 255, features
                )
        elif features.min() >= 1 - _OVERSHOOT and features.max() <= _OVERSHOOT:
            notes.append(f"{samples.name}: its pixels were taken to run from 0 to 1, for white.")
            features = features * np.float32(255)
        low, high = features.min(), features.max()
        is_usual = low >= (1 - _OVERSHOOT) * 255 and NEARLY_BLACK < high <= _OVERSHOOT * 255
        if not is_usual and self.scaling != "0..255":
            raise InputError(
                f"{samples.name}: its pixels run from {low:.4g} to {high:.4g}, where black "
                "is 0 and white is 255; rescale them or, if they are as the model takes them, pass "
                "--scaling 0..255"
            )
        files = {self.path: self.digest}
        files |= {self.path.parent / name: digest for name, digest in self.weights_digests.items()}
        inputs = {
            **samples.provenance.inputs,
            **{str(file): digest for file, digest in files.items()},
        }
        provenance = replace(samples.provenance, inputs=inputs, notes=tuple(notes))
        return super().encode(replace(samples, features=features, provenance=provenance))

    def images(self, samples: SampleSet, rows: slice) -> np.ndarray:
        """These rows as images[sample, channel, height, width], in colour if that is to be had."""
        grey = super().images(samples, rows)
        if self._channels == 1 or samples.image_folder is None:
            return grey[:, None].repeat(self._channels, axis=1)
        files = (samples.image_folder / name for name in samples.sample_names[rows])
        colours = np.array([decode_colour(file, (grey.shape[1], grey.shape[2])) for file in files])
        # Only grey files hold floating point, and `encode` may have rescaled those.
        is_grey = (colours == colours[:, :1]).all(axis=(1, 2, 3), keepdims=True)
        return np.where(is_grey, grey[:, None], colours)

    def features(self, images: np.ndarray) -> np.ndarray:
        offset, divisor = np.array(SCALINGS[self.scaling])[..., None, None]
        images = (resize(images, self._shape_for(images.shape[2:])) - offset) / divisor
        images = images[:, ::-1] if self.bgr else images
        images = images.round().clip(0, 255) if self._dtype == np.uint8 else images
        layout = self._layout or ""
        batch = self._size("N") or len(images)
        images = np.einsum(f"NCHW->{layout}", images).astype(self._dtype, order="C")
        return np.concatenate(
            [self._run(images[i:][:batch], batch) for i in range(0, len(images), batch)]
        )

    def notes(self, where: str, shape: Shape) -> Iterator[str]:
        height, width = self._shape_for(shape)
        channel_order = "BGR" if self.bgr else "RGB"
        colours = "grey" if self._channels == 1 else channel_order
        yield (
            f"{where}: {self.path.name} (SHA-256 {self.digest[:12]}…) was given {colours} images "
            f"of {height}x{width}, with the scaling {self.scaling}. The features are its output "
            f"{self.output!r}."
        )

    def _run(self, images: np.ndarray, batch: int) -> np.ndarray:
        # A model may take batches of one size alone.
        padded = np.resize(images, (batch, *images.shape[1:]))
        try:
            (embeddings,) = self.session.run([self.output], {self._input.name: padded})
        except Exception as error:
            raise InputError(f"{self.path} failed on images {padded.shape}: {error}") from None
        if batch > 1 and np.shape(embeddings)[:1] != (batch,):
            return np.concatenate([self._run(image[None], 1) for image in images])
        embeddings = np.reshape(embeddings, (batch, -1))[: len(images)]
        if embeddings.dtype.kind not in "biuf" or not np.isfinite(embeddings).all():
            raise InputError(f"{self.path} gave values that are not finite; is --scaling right?")
        return embeddings.astype(np.float32) if embeddings.dtype == np.float16 else embeddings

    @property
    def _input(self) -> Any:
        return self.session.get_inputs()[0]

    @property
    def _dtype(self) -> type:
        return _INPUT_TYPES[self._input.type]

    @property
    def _layout(self) -> str | None:
        """A letter for each axis of the input: the batch, channels, height and width."""
        sizes = self._input.shape
        if len(sizes) == 4:
            if sizes[1] in (1, 3):
                return "NCHW"
            return "NHWC" if sizes[3] in (1, 3) else None
        return "NHW" if len(sizes) == 3 and 3 not in sizes else None

    @property
    def _channels(self) -> int:
        return self._size("C") or 1

    def _size(self, axis: str) -> int | None:
        """The length of an axis of the input, or None if the model leaves it open."""
        size = dict(zip(self._layout or "", self._input.shape, strict=True)).get(axis)
        return size if isinstance(size, int) and size > 0 else None

    def _shape_for(self, shape: tuple[int, ...]) -> Shape:
        return self._size("H") or shape[0], self._size("W") or shape[1]


def _embedding_output(path: Path, session: Any, wanted: Sequence[str] | None) -> str:
    shapes = {output.name: output.shape for output in session.get_outputs()}
    named = list(shapes)[:1] if wanted is None else [name for name in shapes if name in wanted]
    if len(shapes) > 1 and len(named) != 1:
        options = (f"{option_text('onnx-output', name)} (shape {shapes[name]})" for name in shapes)
        raise InputError(
            f"{path}: has several outputs; for the one that holds the embedding, pass "
            + " or ".join(options)
        )
    return (named or list(shapes))[0]


def _weight_files(message: Any) -> Iterator[str]:
    """The files that hold the tensors anywhere inside a part of an ONNX graph."""
    for described, value in message.ListFields() if message is not None else ():
        if described.name == "external_data":
            yield from (entry.value for entry in value if entry.key == "location")
        elif described.message_type is not None:
            for part in [value] if hasattr(value, "ListFields") else value:
                yield from _weight_files(part)
