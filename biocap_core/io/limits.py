"""How much input is accepted. A reader checks these before it allocates."""

from dataclasses import dataclass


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


DEFAULT_LIMITS = Limits()
