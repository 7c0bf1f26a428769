"""Every target, and how the saved run fared against it."""

import re

from markup import number, place, table
from results import LOOPS, ONE_THREAD, read_connections, read_verdicts

MARKS = {"met": "{}", "within noise": "*{}*", "missed": "**{}**"}


def precise(text: str) -> str:
    value = float(text)
    return f"{value:.3g}" if value < 100 else number(value)


def kind_of_rival(verdict: re.Match[str]) -> str:
    """A target that is set against the best of several rivals names another from size to size."""
    rival = verdict["rival"] or ""
    if verdict["workload"] not in ONE_THREAD or rival.startswith("itself"):
        return rival
    return "the best event loop" if rival in LOOPS else "the best other wheel"


def row(verdicts: list[re.Match[str]]) -> list[str]:
    """The verdicts on one target."""
    first = verdicts[0]
    has_one_rival = all(each["rival"] == first["rival"] for each in verdicts)
    rival = first["rival"] if has_one_rival else kind_of_rival(first)

    def result(verdict: re.Match[str]) -> str:
        where = place(int(verdict["timers"]), int(verdict["starters"] or 0))
        value = MARKS[verdict["outcome"]].format(precise(verdict["value"]))
        return f"{where}: {value}" if has_one_rival else f"{where}: {value} ({verdict['rival']})"

    target = f"{first['bound']} {precise(first['limit'])}"
    target += f" × {rival}" if rival else ""
    target += first["goal"] or ""
    results = "; ".join(map(result, verdicts))
    return [first["subject"], first["workload"], f"`{first['metric']}`", target, results]


def targets() -> list[str]:
    by_target: dict[tuple[str, ...], list[re.Match[str]]] = {}
    for verdict in read_verdicts():
        target = verdict.group("subject", "workload", "metric", "limit")
        key = (*target, verdict["goal"] or "", kind_of_rival(verdict))
        by_target.setdefault(key, []).append(verdict)

    heads = ["subject", "workload", "figure", "target", "at that many timers, requests or threads"]
    return table(heads, (row(by_target[key]) for key in sorted(by_target)), labels=5)


def connection_targets() -> list[str]:
    judged = (each for each in read_connections() if len(each) > 2)
    rows = ([label, target, MARKS[outcome].format(outcome)] for label, _, target, outcome in judged)
    return table(["`tickwheel serve`", "target", ""], rows, labels=3)
