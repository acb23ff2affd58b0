"""How the files were read: the part of a protocol that a model applies to new ones."""

from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Reading:
    """The options that hold for new files too. It names no person, as a model may be passed on.

    Attributes
    ----------
    column, transpose, encoding, pattern
        The options of these names.
    ignore
        Those labels of --ignore that stand for nobody in any file, such as ``unknown``.
    first_column
        For each matcher whose table had no header, the side whose IDs came first.
    trials
        Whether the rows were 1:1 trials.
    """

    column: tuple[str, ...] = ()
    transpose: bool = False
    encoding: str | None = None
    pattern: str | None = None
    ignore: tuple[str, ...] = ()
    first_column: Mapping[str, str] = field(default_factory=dict, hash=False)
    trials: bool = False


NOTHING_REMEMBERED = Reading()
