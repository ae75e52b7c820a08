"""`mlir-prover hunt --from`."""

import difflib
import json
import re
import sys
import time
from collections.abc import Sequence
from dataclasses import replace

from prover.cli.cluster import Failure, workers
from prover.cli.compiling import Settings, group_details, group_headline
from prover.cli.options import INTERRUPTED, source
from prover.cli.report import Report, exit_status, printable, tally
from prover.cli.saving import Saving
from prover.compilers.hunt.lanes import Found, Seed
from prover.compilers.hunt.seeded import SeededHunt
from prover.compilers.run.compiler import CompilerError
from prover.compilers.validate.jobs import Job, Planner, Problem, ask
from prover.refinement.results import Verdict
from prover.workers.opening import Workers

_UNDECIDED = ("no change to it was decided", "`mlir-prover validate` on this file may say why")
_UNCHANGED = ("the passes change none of them", "start from a function that these passes rewrite")


class _Report(Report):
    def __init__(self, as_json: bool) -> None:
        super().__init__()
        self._as_json = as_json

    def tell(self, location: str | None, level: str, message: str) -> None:
        self.echo(printable(f"{location}: {level}: {message}"), err=True)

    def summarize(self, hunt: SeededHunt, seconds: float) -> None:
        groups, total = hunt.groups(), hunt.total
        for group, found in groups:
            if self._as_json and found.trial.is_finding:
                trial, seed = found.trial, found.seed
                programs = {"before": trial.before, "after": trial.after, "group": group.name, "count": group.count}
                origin = {"seed": seed.name, "seed_location": seed.location, "steps": list(found.steps)}
                self.echo(json.dumps(trial.to_json() | programs | origin))
            elif found.trial.is_finding:
                self._say(*group_details(group, _way_from_the_seed(found)), "")
        for group, found in groups:
            # No program is shown for these, so the seed is all that a user has to go on.
            source_seed = printable(f" (from @{found.seed.name} at {found.seed.location})")
            self._say(group_headline(group) + source_seed * (not found.trial.is_finding))
        self._say(*[""] * bool(groups))
        untried = sum(not own.made + own.lost for own in hunt.tallies.values())
        for seed, own in hunt.tallies.items():
            if own.made and not own.decided:
                what, advice = _UNDECIDED if own.changed else _UNCHANGED
                warning = f"of {own.made} programs from @{seed.name}, {what} ({seed.compiler}); {advice}"
                self.tell(seed.location, "warning", warning)
        for seed, (steps, error) in hunt.first_losses.items():
            edits = f" (by: {'; '.join(steps)})" * bool(steps)
            self.tell(seed.location, "warning", f"a program from @{seed.name}{edits} is not checked: {error}")
        findings = [group.count for group, found in groups if found.trial.is_finding]
        self._say(
            f"seeds: {len(hunt.tallies)}" + f"; not reached within the budget: {untried}" * bool(untried),
            f"variations: {total.made}; verified: {total.verdicts.total()}; changed by the passes: {total.changed}; "
            f"decided: {total.decided}" + f"; lost to a worker that died or hung: {total.lost}" * bool(total.lost),
            *[f"  {tally(total.verdicts)}"] * bool(total.verdicts),
            f"programs: {total.made} in {seconds:.1f} s; findings: {sum(findings)}; likely causes: {len(findings)}",
        )

    def _say(self, *lines: str) -> None:
        for line in lines:
            self.echo(line, err=self._as_json)


def _way_from_the_seed(found: Found) -> list[str]:
    seed = f"@{found.seed.name} at {found.seed.location}"
    if not found.steps:
        return [printable(f"  this is {seed} itself")]
    old, new = found.seed.text.splitlines(), found.trial.before.splitlines()
    # An edit renumbers the values that follow it, which is no difference.
    old_words, words = ([re.sub(r"%\w+", "%", line) for line in side] for side in (old, new))
    matcher = difflib.SequenceMatcher(None, old_words, words)
    changes = [
        line
        for kind, old_start, old_end, start, end in matcher.get_opcodes()
        if kind != "equal"
        for line in (*(f"- {one}" for one in old[old_start:old_end]), *(f"+ {one}" for one in new[start:end]))
    ]
    return [
        printable(line) for line in (f"  from {seed}, by: {'; '.join(found.steps)}", *(f"    {one}" for one in changes))
    ]


def _seeds(pool: Workers, files: Sequence[str], settings: Settings, report: _Report) -> list[Seed]:
    seconds = settings.options.timeout
    planner, seeds = Planner(pool, settings.executable, settings.flags, seconds), []
    for plan in (plan for file in files for plan in planner.plan(source(file))):
        if isinstance(plan, Job):
            for flag in plan.ignored:
                report.tell(plan.file, "note", f"{flag} is not a pass, so it is not passed on")
            found, skipped = ask(pool, "hunt.exploring:read_seeds", plan.compiler, seconds, plan.chunks)
            seeds += found
            for place, reason in skipped:
                report.tell(place, "warning", f"this is not used as a seed: {reason}")
        else:
            report.verdicts[Verdict.ERROR] += isinstance(plan, Problem)
            report.tell(plan.location or plan.file, "error" if isinstance(plan, Problem) else "note", plan.message)
    if not seeds:
        raise Failure("these files have no function to vary")
    return list(dict.fromkeys(seeds))


def hunt_from(files: Sequence[str], budget: float, programs: float, random_seed: int, settings: Settings) -> None:
    report, saving, options = _Report(settings.as_json), Saving(settings.save), settings.options
    hunt, started, is_interrupted = None, time.monotonic(), False
    try:
        with workers(settings.jobs, settings.scheduler) as pool, report.progress() as on_progress:
            hunt = SeededHunt(pool, _seeds(pool, files, settings, report), random_seed, options)
            for _ in hunt.batches(budget - (time.monotonic() - started), programs):
                by_time = (int(time.monotonic() - started), int(budget))
                on_progress(*(by_time if programs == float("inf") else (hunt.total.made, int(programs))))
    except CompilerError as error:
        raise Failure(error) from None
    except KeyboardInterrupt:
        is_interrupted = True
    finally:
        if hunt:
            report.summarize(hunt, time.monotonic() - started)
    for group, found in hunt.groups() if hunt else ():
        saving.add_trial(replace(found.trial, group=group.name), is_generated=True)
    errors = saving.finish(options, settings.jobs, settings.scheduler)
    if is_interrupted or not hunt:
        sys.exit(INTERRUPTED)
    # A variation may well be undefined everywhere, or lack what its transform script looks for.
    verdicts = {*hunt.total.verdicts} - {Verdict.VACUOUS, Verdict.ERROR}
    is_incomplete = hunt.total.lost or not hunt.total.decided
    sys.exit(exit_status([*verdicts, *errors, *+report.verdicts, *[Verdict.UNKNOWN] * bool(is_incomplete)]))
