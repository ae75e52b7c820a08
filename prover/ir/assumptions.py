"""What a user may let a proof assume, and the names of what a proof did assume."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum

# The non-zero sizes of a tensor that a run holds multiply to less than this. Every proof may count on it.
SIZE_BOUND = 1 << 48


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
    # No option of the user's: it is turned off to learn whether a counterexample needs poison.
    has_poison_inputs: bool = True


@dataclass(frozen=True)
class Lowering:
    """What both sides go through before they are read: `tosa`, `stablehlo`, `torch` or a pipeline."""

    pipeline: str
    # The compiler for a pipeline, if it is not the bundled one.
    executable: str | None = None


class Assumption(StrEnum):
    ALIGNED = "aligned"
    ASSERTS_HOLD = "asserts-hold"
    COPIES_MADE = "copies-made"
    IN_BOUNDS = "in-bounds"
    LOWERING = "lowering"
    NO_ALIAS = "no-alias"
    NO_INDEX_OVERFLOW = "no-index-overflow"
    NONEMPTY = "nonempty"
    POSITIVE_STRIDES = "positive-strides"
    REASSOC = "reassoc"
    SEPARATE_BUFFERS = "separate-buffers"
    WRITABLE_ARGUMENTS = "writable-arguments"


_IN_WORDS = {
    Assumption.ALIGNED: "the memref.view and assume_alignment ops of BEFORE get aligned memory",
    Assumption.ASSERTS_HOLD: "the assertions of BEFORE hold",
    Assumption.COPIES_MADE: "the clone and to_tensor ops of AFTER make copies",
    Assumption.IN_BOUNDS: "the vector.load and vector.store ops of BEFORE stay in bounds",
    Assumption.LOWERING: "the lowering of both sides is right",
    Assumption.NO_ALIAS: "memref arguments do not overlap",
    Assumption.NO_INDEX_OVERFLOW: "no index value overflows",
    Assumption.NONEMPTY: "no tensor is empty",
    Assumption.POSITIVE_STRIDES: "memrefs come with positive strides and no negative offset",
    Assumption.REASSOC: "float arithmetic may be reassociated",
    Assumption.SEPARATE_BUFFERS: "no two memref arguments lie in one buffer",
    Assumption.WRITABLE_ARGUMENTS: "an argument that only AFTER writes is not in read-only memory",
}


def names(assumptions: Iterable[str]) -> tuple[str, ...]:
    """The sorted names, as the `assumes` of a result lists them."""
    return tuple(sorted({Assumption(each).value for each in assumptions}))


def in_words(assumptions: Iterable[str]) -> str:
    """The clause that ends the reason of a `proved`. It is empty if nothing is assumed."""
    clauses = " and that ".join(_IN_WORDS[Assumption(name)] for name in names(assumptions))
    return clauses and f", assuming that {clauses}"
