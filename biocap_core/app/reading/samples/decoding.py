"""One image file as grey levels: Pillow's decoders, mended where they differ from a viewer."""

import io
import re
import sys
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from PIL import Image, ImageOps, TiffImagePlugin, UnidentifiedImageError
from PIL.ExifTags import Base as Tag

from biocap_core.errors import InputError
from biocap_core.parallel import row_blocks
from biocap_core.resample import Shape, resize

# Raster formats alone: Pillow would hand PostScript to another program.
_RASTER = ("Png", "Jpeg", "Ppm", "Bmp", "Tiff", "Gif", "WebP", "Jpeg2K", "Avif", "Sun", "Tga")
for _plugin in _RASTER:  # Left to itself, Pillow would import all of its several dozen.
    import_module(f"PIL.{_plugin}ImagePlugin")
_NAMES = [plugin.upper().replace("2K", "2000") for plugin in _RASTER]
_FORMATS = [kind for kind in _NAMES if kind in Image.EXTENSION.values()]
TURNED_TO_GREY = "Images in a colour mode, turned to grey"
_DRAFTED = "Large JPEGs, reduced while they were decoded"
# A JPEG can be decoded at a half, a quarter or an eighth of its size, which only approximates the
# mean by area. That is left to large images, and to twice the size that is wanted.
_DRAFT_FROM_PIXELS = 2_000_000
_DRAFT_MARGIN = 2
# The AVIF decoder reports damage as a RuntimeError.
_DECODING_ERRORS = (OSError, ValueError, SyntaxError, EOFError, OverflowError, RuntimeError)


class _Kind(NamedTuple):
    """A type of image, with the suffixes and the first bytes that give it away."""

    name: str
    suffixes: str
    signature: bytes | None = None


_CAMERA_RAW = _Kind(
    "a camera raw file",
    ".3fr .arw .cr2 .cr3 .crw .dng .nef .nrw .orf .pef .raf .rw2 .sr2 .srw .x3f",
    rb"II\*\0.{4}CR|.{4}ftypcrx |FUJIFILMCCD|IIRO\x08|IIU\0",
)
# What a file is, if Pillow cannot open it. Taken for a stray, it would be missing from the results.
_UNREADABLE = (
    _CAMERA_RAW,
    _Kind(
        "an AVIF image that is damaged"
        if "AVIF" in _FORMATS
        else "an AVIF image, and this Pillow was built without AVIF (its wheels on PyPI have it)",
        ".avif .avifs",
        rb".{4}ftyp(.{4}){0,6}avi[fs]",
    ),
    _Kind("a HEIC image", ".heic .heif .hif", rb".{4}ftyp(he[iv][cxms]|m[is]f1)"),
    _Kind("a JPEG XL image", ".jxl", rb"\xff\x0a|\0\0\0\x0cJXL "),
    _Kind("a JPEG XR image", ".jxr .wdp", rb"II\xbc\x01"),
    _Kind("a WSQ image", ".wsq", rb"\xff\xa0\xff[\xa2-\xa8]"),
    _Kind("a DICOM image", ".dcm .dicom", rb".{128}DICM"),
    _Kind("an ANSI/NIST or ISO biometric record", ".an2 .eft", rb"1\.0?01:\d+\x1d|(FAC|[FI]IR)\0"),
    _Kind("an OpenEXR or Radiance image", ".exr", rb"v/1\x01|#\?RADIANCE"),
    _Kind("a Photoshop image", ".psd", rb"8BPS\0"),
    _Kind("a PAM or colour PFM image", ".pam", rb"P7\nWIDTH|PF\n\d"),
    _Kind("a PCX, SGI, QOI, DDS or FITS image", ".pcx .sgi .rgb .qoi .dds .fits"),
    _Kind("a raw image", ".raw"),
    _Kind("a JPEG that is damaged, or is 12-bit or JPEG-LS", ".jls", rb"\xff\xd8\xff"),
    _Kind(
        "a TIFF that is damaged, or has a rare type of pixel such as floating-point colour",
        "",
        rb"II[*+]\0|MM\0[*+]",
    ),
)
SUFFIXES = {suffix for suffix, kind in Image.EXTENSION.items() if kind in _FORMATS}
SUFFIXES |= {suffix for kind in _UNREADABLE for suffix in kind.suffixes.split()}

# Pillow's mode and unpacker for a deep grey TIFF, by NumPy's letter for its numbers and their
# bits. Pillow's own table has gaps, and swaps some big-endian bytes that libtiff already swapped.
_TIFF_NUMBERS = {1: "u", 2: "i", 3: "f"}
_TIFF_UNPACKERS = {
    ("u", 12): ("I;16", "I;12"),
    ("u", 16): ("I;16", "I;16N"),
    ("i", 16): ("I", "I;16NS"),
    ("u", 32): ("I", "I;32N"),
    ("i", 32): ("I", "I;32NS"),
    ("f", 32): ("F", "F;32NF"),
    ("f", 64): ("F", "F;64NF"),
}
_WHITE_IS_ZERO, _BLACK_IS_ZERO = 0, 1
_TIFF_MODES = TiffImagePlugin.OPEN_INFO | {
    (byte_order, photometric, (sample_format,), 1, (bits,), ()): unpacker
    for byte_order in (b"II", b"MM")
    for photometric in (_WHITE_IS_ZERO, _BLACK_IS_ZERO)
    for sample_format, letter in _TIFF_NUMBERS.items()
    for (number, bits), unpacker in _TIFF_UNPACKERS.items()
    if number == letter
}
_PILLOW_SETTINGS = (
    # biocap has a limit of its own.
    (Image, "MAX_IMAGE_PIXELS", None),
    # Without libtiff, Pillow garbles uncompressed files that are turned or stored in planes.
    (TiffImagePlugin, "READ_LIBTIFF", True),
    (TiffImagePlugin, "OPEN_INFO", _TIFF_MODES),
)


class Depth(NamedTuple):
    """How pixels are stored: ``number`` is u (unsigned), i (signed) or f (floating point)."""

    number: str
    bits: int

    @property
    def white(self) -> int:
        """The stored value that is white. Zero is black."""
        return 1 if self.number == "f" else 2 ** (self.bits - (self.number == "i")) - 1

    def __str__(self) -> str:
        kind = {"u": "integers", "i": "signed integers", "f": "floating point"}[self.number]
        return f"{self.bits}-bit {kind}"


@dataclass(frozen=True)
class Decoded:
    """An upright image from 0 (black) to 255 (white), how it was stored, and what was done to it.

    It is ``truncated`` if the decoder gave only the top 8 bits of a greater ``depth``. Its
    ``shape``, and its ``darkest`` and ``brightest`` levels, are those before it was resized.
    """

    grey: np.ndarray
    shape: Shape
    darkest: float
    brightest: float
    depth: Depth
    truncated: bool
    changes: list[str]


@contextmanager
def opened(path: Path) -> Iterator[Image.Image]:
    """Open an image with biocap's settings for Pillow, and name it if it cannot be read."""
    before = [(module, name, getattr(module, name)) for module, name, _ in _PILLOW_SETTINGS]
    try:
        for setting in _PILLOW_SETTINGS:
            setattr(*setting)
        # Pillow warns of damaged metadata, which a viewer passes over.
        with warnings.catch_warnings(action="ignore"), Image.open(path, formats=_FORMATS) as image:
            if _is_raw_preview(image, path):
                raise _refusal(path, f"it is {_CAMERA_RAW.name}")
            yield image
    except InputError:
        raise
    except _DECODING_ERRORS as error:
        cause = getattr(error, "strerror", None) or error
        if type(error) is UnidentifiedImageError:
            kind = unreadable_kind(path)
            if kind:
                raise _refusal(path, f"it is {kind}") from None
            cause = "it is empty, damaged or no image"
        raise InputError(
            f"{path}: cannot be read as an image ({cause}); replace it, or leave it out with "
            "--exclude"
        ) from None
    finally:
        for setting in before:
            setattr(*setting)


def unreadable_kind(path: Path) -> str | None:
    """What type of image a file is that does not open, by its first bytes or else its suffix."""
    start = b""
    with suppress(OSError), path.open("rb") as file:
        start = file.read(132)
    by_suffix = [kind for kind in _UNREADABLE if path.suffix.lower() in kind.suffixes.split()]
    by_content = [
        kind
        for kind in _UNREADABLE
        if kind.signature and re.match(kind.signature, start, re.DOTALL)
    ]
    # Most camera raw files start as any TIFF does.
    kinds = by_suffix if _CAMERA_RAW in by_suffix else by_content + by_suffix
    return kinds[0].name if kinds else None


def upright_shape(image: Image.Image) -> Shape:
    """The height and width that a viewer shows, as far as the header tells."""
    # A PNG's own getexif would decode it, to look past the pixels. A TIFF's size is upright.
    is_turned = image.format != "TIFF" and Image.Image.getexif(image).get(Tag.Orientation) in (
        5,
        6,
        7,
        8,
    )
    return image.size if is_turned else image.size[::-1]


def decode(path: Path, resolution: Shape | None = None) -> Decoded:
    """The first frame of an image file, resized by area to any ``resolution``."""
    with opened(path) as image:
        full_shape = _draft(image, resolution)
        applies = {
            _DRAFTED: full_shape is not None,
            TURNED_TO_GREY: Image.getmodebase(image.mode) != "L",
            "Images with transparency, laid on white": image.has_transparency_data,
            "Images with several frames, of which the first was read": getattr(
                image, "is_animated", False
            ),
        }
        depth = _depth(image, path)
        channels, white = _channels(image, path, depth)
    truncated = depth.bits > 8 and white == 255
    applies["Images of more than 8 bits, of which the top 8 were read"] = truncated
    changes = [change for change, applied in applies.items() if applied]
    extremes = []

    def grey_of(strip: np.ndarray) -> np.ndarray:
        levels = _grey(strip, white)
        extremes.extend([levels.min(), levels.max()])
        if not np.isfinite(extremes[-2:]).all():
            raise InputError(f"{path}: has NaN or infinite pixels; leave it out with --exclude")
        return levels

    grey = _resized(channels, grey_of, resolution)
    shape = full_shape or (channels.shape[0], channels.shape[1])
    return Decoded(grey, shape, min(extremes), max(extremes), depth, truncated, changes)


def decode_colour(path: Path, resolution: Shape | None = None) -> np.ndarray:
    """The red, green and blue of `decode`'s image, from 0 to 255; shape (3, height, width)."""
    with opened(path) as image:
        _draft(image, resolution)
        channels, white = _channels(image, path, _depth(image, path))

    def colours_of(strip: np.ndarray) -> np.ndarray:
        colours = np.broadcast_to(strip[..., :3], (*strip.shape[:2], 3)) * (255 / white)
        if strip.shape[2] == 4:
            colours += (255 - colours) * (1 - strip[..., 3:] / white)
        return np.ascontiguousarray(np.moveaxis(colours, 2, 0))

    return _resized(channels, colours_of, resolution)


def _draft(image: Image.Image, resolution: Shape | None) -> Shape | None:
    """Have a large JPEG decoded at a reduced size. If it will be, give its full upright shape."""
    is_jpeg = image.format in ("JPEG", "MPO")
    if resolution is None or not is_jpeg or image.width * image.height < _DRAFT_FROM_PIXELS:
        return None
    size, shape = image.size, upright_shape(image)
    scale = min(old // (_DRAFT_MARGIN * new) for old, new in zip(shape, resolution, strict=True))
    if scale > 1:
        image.draft(None, (size[0] // scale, size[1] // scale))
    return None if image.size == size else shape


def _resized(
    channels: np.ndarray, levels_of: Callable[[np.ndarray], np.ndarray], resolution: Shape | None
) -> np.ndarray:
    """An image's levels, made a strip at a time: as floats, all of a photograph would be large."""
    height, width = resolution or channels.shape[:2]
    strips = (levels_of(channels[rows]) for rows in row_blocks(*channels.shape[:2]))
    narrowed = np.concatenate([resize(s, (s.shape[-2], width)) for s in strips], axis=-2)
    return narrowed if height == len(channels) else resize(narrowed, (height, width))


def _refusal(path: Path, cause: str) -> InputError:
    return InputError(
        f"{path}: cannot be read ({cause}); convert it to greyscale PNG, or leave it out with "
        "--exclude"
    )


def _is_raw_preview(image: Image.Image, path: Path) -> bool:
    """Whether this is a camera raw file, which opens as a TIFF of its preview or its mosaic."""
    if not isinstance(image, TiffImagePlugin.TiffImageFile):
        return False
    is_preview = image.tag_v2.get(Tag.NewSubfileType) == 1 and Tag.SubIFDs in image.tag_v2
    return is_preview or unreadable_kind(path) == _CAMERA_RAW.name


def _decoder_arguments(image: Any) -> tuple[Any, ...]:
    """What Pillow will tell its decoder. The first is the raw mode: how bytes become pixels."""
    arguments = image.tile[0].args if image.tile else ""
    return arguments if isinstance(arguments, tuple) else (arguments,)


def _depth(image: Image.Image, path: Path) -> Depth:
    """The depth in the file's header, or 8 bits where Pillow stretches fewer to as many."""
    number, bits = "u", 8
    if isinstance(image, TiffImagePlugin.TiffImageFile):
        number = _TIFF_NUMBERS[image.tag_v2.get(Tag.SampleFormat, (1,))[0]]
        bits = max(8, image.tag_v2.get(Tag.BitsPerSample, (1,))[0])
    elif image.format == "JPEG2000" and image.mode not in ("P", "PA"):
        # The size segment opens the codestream, and gives the first channel's bits less one.
        size = re.search(rb"(?:^|jp2c.{0,8})\xff\x4f\xff\x51.{38}(.)", path.read_bytes(), re.DOTALL)
        bits = (size[1][0] & 0x7F) + 1 if size else 8
    elif image.mode == "F":
        number, bits = "f", 32
    elif image.format == "PNG" and ";16" in _decoder_arguments(image)[0]:
        bits = 16
    elif image.format == "PPM":
        # Whatever maximum above 255 the header gives, Pillow stretches it to 65535.
        maximum = _decoder_arguments(image)[-1]
        bits = 16 if image.mode == "I" or (isinstance(maximum, int) and maximum > 255) else 8
    return Depth(number, bits)


def _channels(image: Image.Image, path: Path, depth: Depth) -> tuple[np.ndarray, int]:
    """The upright pixels as grey or RGB, then any alpha, and the value that is white in them."""
    raw_mode, transparent = _decoder_arguments(image)[0], image.info.get("transparency")
    if _is_in_planes(image) and image.mode in ("LA", "La", "PA", "LAB"):
        # Pillow opens these, and gets a channel wrong.
        raise _refusal(
            path, "it is a TIFF of Lab colour, or one channel and alpha, stored in planes"
        )
    if image.mode[0] in "IF" or depth.number == "i":
        pixels, white = _deep_grey(image, depth)
    elif image.format == "PPM" and depth.bits > 8:
        pixels, white = _deep_colour_ppm(image, path), depth.white
    elif re.fullmatch("(RGB[AX]?|LA);16[BN]", str(raw_mode)) and not _is_in_planes(image):
        pixels, white = 256 * _upright(image).astype(np.uint16) + _low_bytes(path), depth.white
    elif image.mode == "L":
        pixels, white = _upright(image), 255
        if transparent is not None and raw_mode in ("L;2", "L;4"):
            # Pillow widens the pixels to 8 bits, but not the level that is transparent.
            transparent *= 255 // (2 ** int(raw_mode[-1]) - 1)
    elif image.mode in ("RGB", "RGBA") and transparent is None:
        pixels, white = _upright(image), 255
    else:
        ImageOps.exif_transpose(image, in_place=True)
        # Pillow has no direct way from grey with premultiplied alpha.
        plain = image.convert("LA") if image.mode == "La" else image
        pixels, white, transparent = np.asarray(plain.convert("RGBA")), 255, None
    pixels = np.atleast_3d(pixels)
    if image.format == "JPEG2000":
        # Pillow shifts the values to fill its 8 or 16 bits, and does not stretch them.
        kept_bits = 16 if image.mode == "I;16" else 8
        white = (depth.white << kept_bits) >> depth.bits
        pixels = pixels if image.has_transparency_data else pixels[..., :3]
        if depth.bits > kept_bits and _has_wrapped(pixels, white):
            cause = f"it is a {depth.bits}-bit JPEG 2000 in which Pillow confuses white and black"
            raise _refusal(path, cause)
    if transparent is not None:
        pixels = np.where((pixels == transparent).all(axis=2, keepdims=True), white, pixels)
    return pixels, white


def _upright(image: Image.Image) -> np.ndarray:
    ImageOps.exif_transpose(image, in_place=True)
    return np.asarray(image)


def _is_in_planes(image: Image.Image) -> bool:
    return getattr(image, "tag_v2", {}).get(Tag.PlanarConfiguration) == 2


def _deep_grey(image: Image.Image, depth: Depth) -> tuple[np.ndarray, int]:
    pixels = _upright(image)
    if isinstance(image, TiffImagePlugin.TiffImageFile):
        # Pillow takes all 8-bit integers as unsigned, and all 32-bit ones as signed.
        pixels = pixels.view(f"{depth.number}{pixels.itemsize}")
        # Pillow inverts up to 8 bits only.
        if image.tag_v2.get(Tag.PhotometricInterpretation) == _WHITE_IS_ZERO:
            pixels = depth.white - pixels.astype(np.float64)
    return pixels, depth.white


def _deep_colour_ppm(image: Any, path: Path) -> np.ndarray:
    """Pillow keeps 16 bits of grey alone, so it is given a grey image three times as wide."""
    content, (width, height) = path.read_bytes(), image.size
    magic = b"P2" if content.startswith(b"P3") else b"P5"
    header = b"%s %d %d %d\n" % (magic, 3 * width, height, _decoder_arguments(image)[-1])
    wide = Image.open(io.BytesIO(header + content[image.tile[0].offset :]), formats=["PPM"])
    return np.asarray(wide).reshape(height, width, 3)


def _low_bytes(path: Path) -> np.ndarray:
    """Pillow keeps the high byte of 16-bit colour. Told the wrong byte order, it keeps the low."""
    image: Any
    with opened(path) as image:
        raw_mode, *others = _decoder_arguments(image)
        is_big_endian = raw_mode.endswith("B") or sys.byteorder == "big"
        swapped = raw_mode[:-1] + ("L" if is_big_endian else "B")
        # Grey with alpha has no little-endian unpacker, but its four bytes fit those of RGBA.
        is_grey = raw_mode.startswith("LA")
        image.tile = [image.tile[0]._replace(args=("RGBA" if is_grey else swapped, *others))]
        return _upright(image)[..., [1, 1, 1, 3]] if is_grey else _upright(image)


def _has_wrapped(pixels: np.ndarray, white: int) -> bool:
    """Whether rounding to fewer bits seems to have overflowed, as in Pillow's JPEG 2000 decoder.

    The brightest values then become 0, which shows as no opacity, or black beside a bright pixel.
    """
    from scipy.ndimage import maximum_filter

    beside_bright = maximum_filter(pixels, size=(3, 3, 1)) > white / 2
    return bool((beside_bright & (pixels == 0)).any() or (pixels[..., 3:] == 0).any())


def _grey(channels: np.ndarray, white: int) -> np.ndarray:
    """Unrounded luma (ITU-R 601) from 0 to 255, with white behind any transparency."""
    if channels.shape[2] == 1:
        return channels[..., 0].astype(np.float64) * (255 / white)
    # Whole-number weights keep a grey pixel's level exact.
    red, green, blue = (channels[..., band].astype(np.int32) for band in range(3))
    luma = (299 * red + 587 * green + 114 * blue) / 1000 * (255 / white)
    return luma if channels.shape[2] == 3 else luma + (255 - luma) * (1 - channels[..., 3] / white)
