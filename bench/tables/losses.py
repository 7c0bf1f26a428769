"""Where a peer was faster in the saved run."""

from markup import name, number, place, table
from results import LOOPS, MEDIANS, ONE_THREAD, OURS, Key

# A rival must be ahead by more than this factor to count as faster.
LEVEL = 1.2

# The times that are compared, and what each adds to the name of its workload.
TIMES = {
    **dict.fromkeys(ONE_THREAD.values(), ""),
    "start_ns": ", one start",
    "cpu_ns": ", CPU",
    "cpu_us": ", CPU",
    "p99_us": ", lateness",
    "p99_ms": ", lateness",
    "worst_trip_ms": ", round trip",
}


def is_rival(ours: Key, other: Key) -> bool:
    """A bare wheel reads no clock, so it is no rival to the queue."""
    if other != ours._replace(subject=other.subject) or other.subject in OURS:
        return False
    return other.subject in LOOPS or not ours.subject.startswith("queue")


def loss(ours: Key) -> str:
    """How far the best rival is ahead; empty if none is."""
    rivals = [(median, key.subject) for key, median in MEDIANS.items() if is_rival(ours, key)]
    if not rivals:
        return ""
    best, rival = min(rivals)
    if MEDIANS[ours] <= LEVEL * best:
        return ""
    return f"{place(ours.timers, ours.starters)}: {number(MEDIANS[ours] / best)} × {rival}"


def losses() -> list[str]:
    found: dict[tuple[str, str], list[str]] = {}
    for key in sorted(MEDIANS):
        if key.subject in OURS and key.metric in TIMES and (text := loss(key)):
            found.setdefault((key.subject, key.workload + TIMES[key.metric]), []).append(text)

    rows = [[name(ours), work, "; ".join(texts)] for (ours, work), texts in sorted(found.items())]
    heads = ["ours", "workload", "our time, at that many timers or threads"]
    return table(heads, rows, labels=3) if rows else ["No peer was faster in this run."]
