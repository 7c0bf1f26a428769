"""The run that bench/record has saved."""

import csv
import re
from pathlib import Path
from typing import NamedTuple

FOLDER = Path(__file__).resolve().parent.parent / "results"

THOUSAND = 1000
MILLION = 1_000_000

OURS = {"wheel", "queue-at", "queue-delay", "manager", "manager-batch", "adapter"}
LOOPS = {"libuv", "libevent", "libevent-common", "libev", "libev-lazy", "asio"}

# The workloads on one thread, and the figure that each is known by.
ONE_THREAD = {
    "churn": "time_ns",
    "hold": "time_ns",
    "keepalive": "time_ns",
    "storm": "steady_worst_us",
}

# A line of the benchmark's report, as write_verdict() prints it.
VERDICT = re.compile(
    r" *(?P<outcome>met|missed|within noise) +(?P<subject>\S+) +(?P<workload>\S+), "
    r"timers (?P<timers>\d+)(, starters (?P<starters>\d+), workers \d+)?: "
    r"(?P<metric>\S+) (?P<value>\S+)( x (?P<rival>.+))?, "
    r"(?P<bound>at most|at least) (?P<limit>\S+)(?P<goal> \(a goal\))?"
)


class Key(NamedTuple):
    workload: str
    timers: int
    starters: int
    subject: str
    metric: str


def read_files(pattern: str) -> dict[str, list[str]]:
    """The lines of each part's file, by the part's name."""
    paths = sorted(FOLDER.glob(pattern))
    if not paths:
        raise SystemExit(f"{FOLDER} has no {pattern}: run bench/record")
    return {path.stem: path.read_text(encoding="utf-8").splitlines() for path in paths}


def read_medians() -> dict[Key, float]:
    medians = {}
    for part, lines in read_files("*.csv").items():
        for row in csv.DictReader(lines):
            timers, starters = int(row["timers"]), int(row["starters"])
            key = Key(row["workload"], timers, starters, row["subject"], row["metric"])
            if key in medians:
                raise SystemExit(f"{part}.csv has a second figure for {key}")
            medians[key] = float(row["median"])
    return medians


def read_verdicts() -> list[re.Match[str]]:
    verdicts = []
    for part, lines in read_files("*.targets").items():
        for line in lines:
            verdict = VERDICT.fullmatch(line)
            if verdict is None:
                raise SystemExit(f"{part}.targets has a line that is no verdict: {line}")
            verdicts.append(verdict)
    return verdicts


def read_connections() -> list[list[str]]:
    """Rows of a label and a figure, and then a target and an outcome if the figure has them."""
    rows = (re.split(" {2,}", line) for line in read_files("connections.txt")["connections"])
    return [row for row in rows if len(row) > 1]


MEDIANS = read_medians()
