"""Measures jobs by turns, each in a process of its own."""

import itertools
import json
import math
import sys
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from builds import benchmark_for, folder_of, run
from plan import ALWAYS_REPEATED, OURS, PROGRAM_DELAYS, TOO_OLD, Row
from results import Figures, Job

# A job that takes longer is measured once, or the largest heaps would be most of a run.
SLOW_SECONDS = 5

# The sizes that a shortened measurement keeps within.
FEWEST_TIMERS = 10
MOST_TIMERS = 2000


def jobs_of(row: Row, builds: Sequence[str]) -> list[Job]:
    settings = itertools.product(row.workloads.split(), row.timers, row.threads)
    return [
        Job(workload, timers, threads, subject, build)
        for workload, timers, threads in settings
        for subject in row.subjects.split()
        for build in ["", *(builds if subject in OURS else [])]
        if build not in TOO_OLD.get(workload, ()) + TOO_OLD.get(subject, ())
    ]


def by_setting(jobs: list[Job]) -> list[Job]:
    """Drops repeats, and brings together the jobs that do the same work."""
    settings = list(dict.fromkeys(job.setting() for job in jobs))
    return sorted(dict.fromkeys(jobs), key=lambda job: settings.index(job.setting()))


def measure_once(job: Job, own_build: Path, shorten: int) -> dict[str, float]:
    build = folder_of(job.build) if job.build else own_build
    timers = job.timers
    if shorten > 1:
        timers = min(max(timers // shorten, FEWEST_TIMERS), MOST_TIMERS)

    if job.workload in PROGRAM_DELAYS:
        least_ms, most_ms = (seconds * 1000 // shorten for seconds in PROGRAM_DELAYS[job.workload])
        report = run(build / "cli/tickwheel", "load", "--json", "--timers", timers,
                     "--threads", job.threads, "--delay", f"{least_ms}ms..{most_ms}ms")
        return {"p99_ms": json.loads(report)["lateness_ns"]["p99"] / 1e6}

    report = run(benchmark_for(build, own_build), job.workload, job.subject, timers, job.threads,
                 shorten)
    return {metric: float(value) for metric, value in map(str.split, report.splitlines())}


@dataclass
class Heat:
    """The jobs that do the same work. They run in a row, so that a slow spell meets them all."""

    jobs: list[Job]
    rounds: int = 0
    seconds_per_round: float = 0


def show_progress(text: str) -> None:
    if sys.stderr.isatty():
        print(f"{text}\033[K", end="\r", file=sys.stderr)


def measure(jobs: list[Job], own_build: Path, shorten: int, rounds: int,
            seconds: float = math.inf, slow_seconds: float = SLOW_SECONDS) -> Figures:
    """Measures every job once, and shares what is left of `seconds` evenly among the heats."""
    figures: Figures = {job: {} for job in jobs}
    heats = [Heat(list(same)) for _, same in itertools.groupby(jobs, Job.setting)]
    for build in dict.fromkeys(job.build for job in jobs if job.build):
        benchmark_for(folder_of(build), own_build)

    def run_round(heat: Heat) -> None:
        took = {}
        heat.rounds += 1
        for job in heat.jobs:
            show_progress(f"{job.setting()}, round {heat.rounds}: {job.name()}")
            began = time.monotonic()
            for metric, value in measure_once(job, own_build, shorten).items():
                figures[job].setdefault(metric, []).append(value)
            took[job] = time.monotonic() - began

        # The next round runs backwards, so that no subject always follows the same one.
        heat.jobs = [job for job in reversed(heat.jobs)
                     if took[job] <= slow_seconds or job.workload in ALWAYS_REPEATED]
        heat.seconds_per_round = sum(took[job] for job in heat.jobs)

    deadline = time.monotonic() + seconds
    for heat in heats:
        run_round(heat)
    while heats := [heat for heat in heats if heat.rounds < rounds
                    and time.monotonic() + heat.seconds_per_round < deadline]:
        run_round(min(heats, key=lambda heat: heat.rounds * heat.seconds_per_round))
    show_progress("")
    return figures
