"""What a user may let a proof assume, and the names of what a proof did assume."""

from dataclasses import dataclass
from enum import StrEnum


class IndexOverflow(StrEnum):
    IGNORE = "ignore"
    INTRODUCED = "introduced"
    EXACT = "exact"


@dataclass(frozen=True)
class Legality:
    """The options that change which rewrites are legal."""

    nonempty: bool = False
    reassoc: bool = False
    index_overflow: IndexOverflow = IndexOverflow.INTRODUCED


class Assumption(StrEnum):
    NONEMPTY = "nonempty"
    NO_INDEX_OVERFLOW = "no-index-overflow"
    REASSOC = "reassoc"
