"""The vocabulary for writing folders and lemmas. These names, and their attributes without `_`, are public."""

from prover.folders.audit.lemmas import Pick
from prover.folders.dsl.bodies import Body
from prover.folders.dsl.constants import constant
from prover.folders.dsl.definitions import Rule, folder, lemma
from prover.folders.dsl.indices import Index
from prover.folders.dsl.linalg import generic
from prover.folders.dsl.nodes import Element
from prover.folders.dsl.op_types import (
    Cast,
    Collapse,
    Constant,
    Dialect,
    DimOf,
    Empty,
    Expand,
    ExtractSlice,
    Generic,
    InsertSlice,
)
from prover.folders.dsl.patterns import RuleError
from prover.folders.dsl.rows import Map
from prover.folders.dsl.shapes import Dim, Shape
from prover.folders.dsl.symbols import Condition, Number, every, require, some
from prover.folders.dsl.values import Value, empty
from prover.ir.ops import Groups

arith, linalg, tensor = map(Dialect, ("arith", "linalg", "tensor"))

__all__ = [
    "Body",
    "Cast",
    "Collapse",
    "Condition",
    "Constant",
    "Dialect",
    "Dim",
    "DimOf",
    "Element",
    "Empty",
    "Expand",
    "ExtractSlice",
    "Generic",
    "Groups",
    "Index",
    "InsertSlice",
    "Map",
    "Number",
    "Pick",
    "Rule",
    "RuleError",
    "Shape",
    "Value",
    "arith",
    "constant",
    "empty",
    "every",
    "folder",
    "generic",
    "lemma",
    "linalg",
    "require",
    "some",
    "tensor",
]
