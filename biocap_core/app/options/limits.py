"""How much input is accepted. A reader checks these before it allocates."""

import math
import os
import sys
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from biocap_core.errors import InputError

# Where a container's cap on memory is written, under each version of Linux's control groups.
_CONTAINER_CAPS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


@dataclass(frozen=True)
class Limits:
    """Limits on one input, each raised by the option of the same name.

    Attributes
    ----------
    max_cells
        Values held in memory: one matcher's scores, or one data set's samples × features.
    max_pixels
        Pixels in one image.
    max_bytes
        Size of one file after decompression.
    """

    max_cells: int = 2_000_000_000
    max_pixels: int = 100_000_000
    max_bytes: int = 8_000_000_000

    def check_cells(self, cells: int, source: object) -> None:
        """Refuse ``source`` if it would hold more than `max_cells` values."""
        if cells > self.max_cells:
            raise InputError(
                f"{source}: {cells:,} values pass the limit of {self.max_cells:,}; "
                "raise it with --max-cells"
            )

    def check_padding(self, cells: int, given: int, source: object) -> None:
        """Refuse a small input whose IDs would spread it over a large, nearly empty array."""
        if cells > max(20 * given, self.max_cells // 40):
            raise InputError(
                f"{source}: its {given:,} values would be spread over {cells:,} cells, past the "
                "limit for so sparse an input; check its IDs, or raise --max-cells"
            )

    def check_bytes(self, size: int, source: object) -> None:
        """Refuse ``source`` if it unpacks to more than `max_bytes`."""
        if size > self.max_bytes:
            raise InputError(
                f"{source}: its contents pass the limit of {self.max_bytes:,} bytes; "
                "raise it with --max-bytes"
            )


DEFAULT_LIMITS = Limits()


def usable_memory() -> float:
    """The machine's bytes of memory, or any lower cap on this process; infinite if unknown."""
    if sys.platform == "win32":
        return math.inf
    import resource

    caps = [os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")]
    caps += [resource.getrlimit(kind)[0] for kind in (resource.RLIMIT_DATA, resource.RLIMIT_AS)]
    for file in _CONTAINER_CAPS:
        with suppress(OSError, ValueError):
            caps.append(int(Path(file).read_text()))
    return min((cap for cap in caps if cap > 0), default=math.inf)
