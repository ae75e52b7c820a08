"""Audits and rewrites in this process, for the tests of folders."""

import textwrap
from dataclasses import replace
from functools import partial
from importlib import import_module
from types import SimpleNamespace

from prover.folders.audit.auditing import Auditor
from prover.folders.audit.reports import FAILURES, Scope
from prover.folders.audit.tasks import audit_structures, plan
from prover.folders.loading import catalog, load_file, ship, ship_all
from prover.ir.source import Chunk
from prover.refinement.tasks import Options
from prover.rewriter.api import default_folders
from prover.rewriter.driver import rewrite_chunk

CATALOG = catalog()
HEADER = "from prover.rules import *\n"


def rule_file(folder, source, name="mine.py"):
    """The source starts on line 2."""
    (folder / name).write_text(HEADER + textwrap.dedent(source).lstrip("\n"))
    return folder / name


def rule_from(folder, source):
    (rule,) = load_file(rule_file(folder, source)).values()
    return rule


class _InProcess:
    """Stands in for a pool, which takes half a second to start."""

    size = 1

    def submit(self, function, arguments, seconds):
        module, name = function.split(":")
        return SimpleNamespace(result=partial(getattr(import_module(module), name), *arguments), cancel=lambda: None)


def audit_here(rule):
    (result,) = Auditor(_InProcess(), Options(timeout=300)).audit([rule])
    return result


def audited(folder, source, max_rank=None):
    rule = rule_from(folder, source)
    return audit_here(rule if max_rank is None else replace(rule, _max_rank=max_rank))


def small(rule):
    """Lower in rank or with fewer inputs, so that the whole catalog fits in a test run."""
    return replace(rule, _max_rank=min(rule._floor.rank, 3), _max_inputs=1)


def first_failure(rule):
    """The verdict of the first structure that fails. The larger ones go first, for they fail more often."""
    shipped, scope = ship(rule), Scope(rule._floor)
    for prefix in sorted(plan(shipped, scope).prefixes, reverse=True):
        tally = audit_structures(shipped, scope, [prefix], Options())
        if failed := [verdict for verdict in FAILURES if tally.funnel[verdict]]:
            return failed[0]
    return None


def rewritten(text, *rules, budget=None):
    found = rewrite_chunk(0, Chunk("in.mlir", text), ship_all(rules or default_folders()), Options(), budget)
    if isinstance(found, Exception):
        raise found
    return found
