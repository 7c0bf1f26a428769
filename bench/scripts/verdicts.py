"""How the figures fare against their targets, and against another build."""

from collections.abc import Iterator
from statistics import median
from typing import NamedTuple

from plan import HIGHER_IS_BETTER, TARGETS, WORST_REGRESSION, Target
from results import Figures, Job, number


class Verdict(NamedTuple):
    target: Target
    job: Job
    value: float
    outcome: str  # "goal met", "met", "within noise" or "missed"


def describe(target: Target) -> str:
    bound = "at least" if target.metric in HIGHER_IS_BETTER else "at most"
    unit = f" × {target.against.removeprefix('@')}" if target.against else ""
    goal = f" (goal: {number(target.goal)})" if target.goal else ""
    return f"{bound} {number(target.limit)}{unit}{goal}"


def judge(target: Target, job: Job, ours: list[float], unit: list[float]) -> Verdict:
    """A miss is within noise if our best round meets the target against the rival's worst."""
    # What must never happen is not excused by the rounds in which it did not.
    if target.limit == 0:
        return Verdict(target, job, max(ours), "missed" if max(ours) > 0 else "met")

    sign = -1 if target.metric in HIGHER_IS_BETTER else 1
    value = median(ours) / median(unit)
    if target.goal and sign * value <= sign * target.goal:
        outcome = "goal met"
    elif sign * value <= sign * target.limit:
        outcome = "met"
    elif any(sign * own <= sign * target.limit * other for own in ours for other in unit):
        outcome = "within noise"
    else:
        outcome = "missed"
    return Verdict(target, job, value, outcome)


def applies(target: Target, job: Job) -> bool:
    return (
        not job.build
        and job.workload in target.workloads.split()
        and job.subject in target.subjects.split()
        and (not target.timers or job.timers in target.timers)
        and (not target.threads or job.threads in target.threads)
    )


def on_targets(figures: Figures) -> Iterator[Verdict]:
    """Leaves out the targets that the run lacks the figures for."""
    for target in TARGETS:
        for job in figures:
            if not applies(target, job) or target.metric not in figures[job]:
                continue
            ours = figures[job][target.metric]
            if not target.against:
                yield judge(target, job, ours, [1])
            elif (rival := job.rival(target.against)) in figures:
                yield judge(target, job, ours, figures[rival][target.metric])


def against_builds(figures: Figures) -> Iterator[Verdict]:
    """Every figure that another build has too. One that is 0 there has a target of its own."""
    for other, metrics in figures.items():
        job = other._replace(build="")
        for metric, unit in metrics.items():
            if other.build and median(unit) > 0:
                limit = WORST_REGRESSION ** (-1 if metric in HIGHER_IS_BETTER else 1)
                target = Target(job.workload, job.subject, metric, limit, f"@{other.build}")
                yield judge(target, job, figures[job][metric], unit)


def print_verdicts(figures: Figures) -> None:
    sections = {"Targets": on_targets, "No worse than another build": against_builds}
    for title, find in sections.items():
        verdicts = list(find(figures))
        if verdicts:
            misses = sum(verdict.outcome == "missed" for verdict in verdicts)
            print(f"\n{title}: {misses} of {len(verdicts)} missed")
        for target, job, value, outcome in verdicts:
            print(f"  {outcome:12}  {job.subject:13}  {job.setting():32}  {target.metric:14}"
                  f" {number(value):>8}  {describe(target)}")
