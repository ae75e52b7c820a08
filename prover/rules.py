"""The vocabulary for writing folders and lemmas. These names, and their attributes without `_`, are public."""

from prover.folders.audit.lemmas import Pick
from prover.folders.dsl.definitions import Rule, folder, lemma
from prover.folders.dsl.indices import DimOf, Index
from prover.folders.dsl.linalg import Body, Element, Generic, generic
from prover.folders.dsl.patterns import RuleError
from prover.folders.dsl.shapes import Dim, Shape
from prover.folders.dsl.symbols import Condition, Number, every, require, some
from prover.folders.dsl.tensors import Cast, Collapse, Constant, Empty, Expand, ExtractSlice, InsertSlice, Value, empty
from prover.ir.ops import Groups

__all__ = [
    "Body",
    "Cast",
    "Collapse",
    "Condition",
    "Constant",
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
    "Number",
    "Pick",
    "Rule",
    "RuleError",
    "Shape",
    "Value",
    "empty",
    "every",
    "folder",
    "generic",
    "lemma",
    "require",
    "some",
]
