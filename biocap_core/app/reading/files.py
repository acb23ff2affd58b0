"""Input files: their names, hashes, bytes and NumPy arrays."""

import glob
import gzip
import hashlib
import io
import lzma
import math
import os
import re
import struct
import tarfile
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from itertools import accumulate
from pathlib import Path
from tokenize import TokenError
from typing import IO

import numpy as np

from biocap_core.app.options.limits import DEFAULT_LIMITS, Limits
from biocap_core.app.options.sources import Source
from biocap_core.app.reading.matlab import load_mat
from biocap_core.errors import InputError
from biocap_core.parallel import thread_map

ARRAY_SUFFIXES = (".npy", ".npz", ".mat")

_TAR_SUFFIXES = (".tar", ".tar.gz", ".tgz", ".tar.bz2", ".tar.xz")
_COMPRESSED = (".gz", ".bz2", ".xz", ".zip")
# A gzip file that unpacks to more than this is measured before it is loaded.
_MOST_BYTES_UNMEASURED = 2**28
# The compressed size of the files that are unpacked side by side.
_MOST_BYTES_AHEAD = 2**25
# macOS adds these beside the real files of an archive.
_CLUTTER = ("._", ".DS_Store", "README", "readme", "Readme", "LICENSE")
_DIGITS = re.compile(r"([0-9]+)")
_DAMAGE = (OSError, EOFError, ValueError, RuntimeError, TokenError, zipfile.BadZipFile, zlib.error)


def expand_wildcards(source: Source) -> list[Source]:
    """The inputs that a path or ``NAME=PATH`` stands for. Windows and papermill expand nothing.

    A path that exists, or that matches nothing, stands for itself.
    """
    name, path = _name_and_path(source)
    matches = [] if os.path.exists(path) else sorted(glob.glob(str(path)))
    return [f"{name}={match}" if name else match for match in matches] or [source]


def named_inputs(sources: Source | Iterable[Source]) -> dict[str, Path]:
    """Name each input by its stem, or by ``NAME=PATH``; two with one name are an error.

    An existing file or folder whose name holds ``=`` is a path. ``a.csv.gz`` and ``a.tar.gz``
    are named ``a``.
    """
    inputs: dict[str, Path] = {}
    for source in [sources] if isinstance(sources, str | os.PathLike) else sources:
        if not isinstance(source, str | os.PathLike):
            raise InputError(f"a {type(source).__name__} needs a name: pass {{name: value}}")
        for name, path in map(_name_and_path, expand_wildcards(source)):
            whole = Path(os.path.abspath(path))
            name = name or (whole.name if os.path.isdir(path) else _uncompressed(whole).stem)
            if name in inputs:
                raise InputError(
                    f"{inputs[name]} and {path} are both named {name!r}; name them with NAME=PATH"
                )
            inputs[name] = path
    return inputs


def one_path(source: Source) -> Path:
    """The file or folder that a path names. A wildcard in it may match only one."""
    path, *others = expand_wildcards(Path(source))
    if others:
        raise InputError(f"{source}: matches {path} and {others[0]}, where one input is needed")
    return Path(path).expanduser()


def absolute_input(source: Source) -> str:
    """A path or ``NAME=PATH``, rewritten to be valid from any working folder."""
    name, path = _name_and_path(source)
    return f"{name}={path.absolute()}" if name else str(path.absolute())


def _name_and_path(source: Source) -> tuple[str | None, Path]:
    name, equals, rest = os.fspath(source).partition("=")
    whole = os.path.expanduser(source)
    if equals and name.strip() and isinstance(source, str) and not _exists_or_matches(whole):
        return name.strip(), Path(rest).expanduser()
    return None, Path(whole)


def _exists_or_matches(path: str) -> bool:
    return os.path.exists(path) or bool(glob.glob(path))


def _uncompressed(path: Path) -> Path:
    return path.with_suffix("") if path.suffix.lower() in _COMPRESSED else path


def natural_key(text: str) -> tuple[list[str | tuple[int, str]], str]:
    """A sort key that puts ``s2`` before ``s10``, and never ties two different texts."""
    parts: list = _DIGITS.split(text.casefold())
    numbers = [digits.lstrip("0") for digits in parts[1::2]]
    parts[1::2] = [(len(digits), digits) for digits in numbers]
    return parts, text


@contextmanager
def reading(path: object, *also: type[Exception]) -> Iterator[None]:
    """Turn the errors of a missing or damaged file into an `InputError` that names it."""
    damage: tuple[type[Exception], ...] = (*_DAMAGE, *also)
    try:
        yield
    except InputError:
        raise
    except damage as error:
        cause = getattr(error, "strerror", None) or " ".join(str(error).split())
        raise InputError(f"{path}: cannot be read: {cause}") from error


def sha256(path: Path) -> str:
    """The file's SHA-256, in hexadecimal; for a folder, that of its parts' names and hashes."""
    if path.is_dir():
        parts = [(part.relative_to(path).as_posix(), sha256(part)) for part in folder_parts(path)]
        return hashlib.sha256(ascii(parts).encode()).hexdigest()
    with reading(path), open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def folder_parts(folder: Path) -> Iterator[Path]:
    """The files in and below a folder, without those such as ``_SUCCESS`` and ``.part-0.crc``."""
    for path in sorted(folder.iterdir(), key=lambda path: natural_key(path.name)):
        if not path.name.startswith((".", "_")):
            yield from folder_parts(path) if path.is_dir() else [path]


def content_suffix(path: Path) -> str:
    """The suffix that tells a file's type, in lower case. A zip has that of the file it holds."""
    if path.suffix.lower() != ".zip":
        return path.suffix.lower()
    with reading(path), zipfile.ZipFile(path) as archive:
        return Path(_only_file_in_zip(archive, path).filename).suffix.lower()


def open_content(path: Path, limits: Limits) -> IO[bytes]:
    """The file, or the one that a zip holds, opened for a reader that seeks."""
    is_zip = path.suffix.lower() == ".zip"
    return io.BytesIO(read_bytes(path, limits)) if is_zip else open(path, "rb")


def read_bytes(path: Path, limits: Limits = DEFAULT_LIMITS) -> bytes:
    """The file's contents, decompressed if it is a .gz; or those of an archive's one file."""
    with reading(path, tarfile.TarError, lzma.LZMAError):
        limits.check_bytes(path.stat().st_size, path)
        if path.name.lower().endswith(_TAR_SUFFIXES):
            return _only_file_in_tar(path, limits)
        if path.suffix.lower() == ".zip":
            with zipfile.ZipFile(path) as archive:
                member = _only_file_in_zip(archive, path)
                limits.check_bytes(member.file_size, path)
                return archive.read(member)
        if path.suffix.lower() != ".gz":
            return path.read_bytes()
        with gzip.open(path) as file:
            most = min(limits.max_bytes, _MOST_BYTES_UNMEASURED)
            data = file.read(most + 1)
            if len(data) <= most:
                return data
            del data
            # A gzip file's stated size wraps at 4 GB. Seeking measures it and keeps nothing.
            limits.check_bytes(file.seek(limits.max_bytes + 1), path)
            file.rewind()
            return file.read()


class Unpacker:
    """Reads files as `read_bytes` does, and with a compressed one unpacks the next few at once."""

    def __init__(self, limits: Limits) -> None:
        self._limits = limits
        self._expected: list[Path] = []
        self._unpacked: dict[Path, bytes | None] = {}

    def expect(self, paths: Iterable[Path]) -> None:
        """Say which files are to be read, in order."""
        self._expected = [path for path in paths if path.suffix.lower() == ".gz" and path.is_file()]

    def read(self, path: Path) -> bytes:
        """The contents of a file."""
        if path in self._expected:
            del self._expected[: self._expected.index(path)]
            sizes = accumulate(later.stat().st_size for later in self._expected)
            batch = self._expected[: sum(size <= _MOST_BYTES_AHEAD for size in sizes)]
            del self._expected[: len(batch)]
            self._unpacked = dict(
                zip(batch, thread_map(self._small, batch, "Unpacking"), strict=True)
            )
        return self._unpacked.pop(path, None) or read_bytes(path, self._limits)

    def _small(self, path: Path) -> bytes | None:
        """Any file that is damaged, or unpacks to a great size, waits for its turn."""
        with suppress(InputError):
            most = min(self._limits.max_bytes, 20 * path.stat().st_size)
            return read_bytes(path, replace(self._limits, max_bytes=most))
        return None


def _only_file_in_zip(archive: zipfile.ZipFile, path: Path) -> zipfile.ZipInfo:
    files = [
        member
        for member in archive.infolist()
        if not member.is_dir() and not Path(member.filename).name.startswith(_CLUTTER)
    ]
    _check_one_file([member.filename for member in files], path)
    return files[0]


def _check_one_file(names: list[str], archive: Path) -> None:
    if not names:
        raise InputError(f"{archive}: holds no file")
    if len(names) > 1:
        listed = ", ".join(map(repr, names[:5])) + ", ..." * (len(names) > 5)
        raise InputError(
            f"{archive}: holds several files ({listed}); unpack it, and name those to read"
        )


def _only_file_in_tar(path: Path, limits: Limits) -> bytes:
    files: list[tarfile.TarInfo] = []
    with tarfile.open(path) as archive:
        for member in archive:
            # Before the next member is sought, which decompresses this one.
            limits.check_bytes(member.offset_data + member.size, path)
            if member.isfile() and not Path(member.name).name.startswith(_CLUTTER):
                files.append(member)
            if len(files) > 5:
                break
        _check_one_file([member.name for member in files], path)
        file = archive.extractfile(files[0])
        assert file is not None
        data = file.read()
        archive.fileobj.read(2**20)  # The checksum comes after the padding, where tarfile stops.
        return data


def load_arrays(path: Path, limits: Limits = DEFAULT_LIMITS) -> dict[str, np.ndarray]:
    """The arrays in a .npz or .mat file, by name. See `load_mat` for MATLAB's kinds of array."""
    if path.suffix.lower() != ".mat":
        return load_npz(path, limits)
    with reading(path, struct.error, LookupError, TypeError, ArithmeticError, NameError):
        return load_mat(path, limits)


def load_npy(path: Path, limits: Limits = DEFAULT_LIMITS) -> np.ndarray:
    """The array in a .npy file, memory-mapped and read-only. Nothing is unpickled."""
    with reading(path):
        with open(path, "rb") as file:
            _check_header(file, path.stat().st_size, path, limits)
        return np.lib.format.open_memmap(path, mode="r")


def load_npz(path: Path, limits: Limits = DEFAULT_LIMITS) -> dict[str, np.ndarray]:
    """The arrays in a .npz file, by name. Nothing is unpickled."""
    arrays = {}
    with reading(path), zipfile.ZipFile(path) as archive:
        limits.check_bytes(sum(member.file_size for member in archive.infolist()), path)
        for member in archive.infolist():
            name = member.filename.removesuffix(".npy")
            with archive.open(member) as file:
                _check_header(file, member.file_size, f"{path}, array {name!r}", limits)
                file.seek(0)
                arrays[name] = np.lib.format.read_array(file, allow_pickle=False)
    return arrays


def _check_header(file: IO[bytes], size: int, source: object, limits: Limits) -> None:
    npy = np.lib.format
    first_version = npy.read_magic(file) == (1, 0)
    read_header = npy.read_array_header_1_0 if first_version else npy.read_array_header_2_0
    shape, _, dtype = read_header(file)
    if dtype.hasobject:
        raise InputError(
            f"{source}: holds pickled Python objects, which are never loaded; "
            "save numbers with .astype(float) and text with .astype(str)"
        )
    limits.check_cells(math.prod(shape), source)
    if file.tell() + math.prod(shape) * max(dtype.itemsize, 1) > size:
        raise InputError(f"{source}: is cut short of its stated shape {shape}")
