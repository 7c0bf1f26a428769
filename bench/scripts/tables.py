"""The docs' tables. Each stands between `<!-- table NAME -->` and `<!-- end -->` in a page."""

import textwrap
from collections.abc import Iterable
from typing import Any

from plan import ANY, ONE_THREAD, OURS, PARTS, ROWS, M
from results import Figures, Job, number, typical

# A row or a column: its label, and what it fixes of its cells' job and metric.
Axis = dict[str, dict[str, Any]]

LEVEL = 1.2  # a peer must be ahead by more than this factor to count as faster

WHOLE = [
    ("evict", "wheel", "time_ns", "ns", "removing each of the soonest million of ten million keys, "
     "which expire within an hour, with `tw_wheel_find`"),
    ("evict", "heap", "time_ns", "ns", "the same from a 4-ary heap, whose order is exact"),
    ("clear", "queue-clear", "time_ns", "ns", "`tw_queue_clear`, for each of ten million timers"),
    ("clear", "queue-free", "time_ns", "ns", "the same for `tw_queue_free`"),
    ("small", "queue", "time_us", "µs", "making a queue with one timer, on average over 200"),
    ("small", "queue", "resident_kib", "KiB", "its resident memory"),
]
LEASES: Axis = {
    "expire within a second, with a request each millisecond: worst round trip, ms":
        dict(workload="leases-expire", metric="worst_trip_ms"),
    "are pending, with 500 requests in flight that do no work: CPU per request, µs":
        dict(workload="leases-pending", metric="cpu_us"),
}
STEPS = {
    "pair": "cancels the oldest of its 1,000 deadlines of 5 s, and starts another",
    "wide": "as pair, with 20,000 in flight",
    "mixed": "as pair, and every 100th step starts a 2 ms timer, which fires",
    "reset": "pushes back one of its 10,000 timeouts of 30 s, at random",
    "hedge": "as pair, and pushes the new deadline back once",
    "release": "as pair, and each timer has a `release`",
    "handoff": "as pair, but another thread cancels each timer",
    "many": "as pair, with a million in flight over all threads",
}
WORKER = [
    ("crowd", "manager", "late_ms", "ms", "lateness of a 1 ms timer, after 64 threads have started "
     "4,000 distant ones each. It starts just after a tick, so nearly 1 ms is rounding"),
    ("stream", "manager", "p99_ms", "ms",
     "p99 lateness, while a thread starts a million 5 ms timers a second"),
    ("flood", "manager", "p99_ms", "ms", "p99 lateness of a 1 ms period, while a thread starts ten "
     "million distant timers. Skipped periods count, and half a tick is rounding"),
    ("fine-tick", "manager", "p99_ms", "ms",
     "p99 lateness in load, with 100,000 timers and a tick of 100 µs"),
    ("load-5..7s", "program", "p99_ms", "ms",
     "p99 lateness of `tickwheel load --timers 10M --delay 5s..7s`"),
    ("load-5..15s", "program", "p99_ms", "ms", "the same with `--delay 5s..15s`"),
    ("idle", "manager", "wakeups", "", "wake-ups in 2 s, with one timer an hour away"),
]


def markdown(heads: list[str], rows: Iterable[list[str]], align: str = "--:") -> list[str]:
    head, *body = ("| " + " | ".join(row) + " |" for row in [heads, *rows])
    return [head, "|---|" + f"{align}|" * (len(heads) - 1), *body]


def cell(figures: Figures, metric: str, unit: str = "", **fields: Any) -> str:
    """Of the one job that has these fields; empty if the run has none."""
    wanted = {"build": "", **fields}
    jobs = [job for job in figures if wanted.items() <= job._asdict().items()]
    if len(jobs) > 1:
        raise SystemExit(f"{len(jobs)} jobs have {wanted}")
    value = typical(figures, jobs[0], metric) if jobs else None
    return "" if value is None else f"{number(value)} {unit}".strip()


def grid(figures: Figures, corner: str, rows: Axis, columns: Axis, **fields: Any) -> list[str]:
    """Leaves out the rows that have no figure."""
    lines = [
        [label, *(cell(figures, **{**fields, **row, **column}) for column in columns.values())]
        for label, row in rows.items()
    ]
    return markdown([corner, *columns], (line for line in lines if any(line[1:])))


def name(subject: str) -> str:
    return f"**{subject}**" if subject in OURS else subject


def subjects(names: str) -> Axis:
    return {name(subject): {"subject": subject} for subject in names.split()}


def metrics(**labels: str) -> Axis:
    return {label: {"metric": metric} for metric, label in labels.items()}


def cross(outer: Axis, inner: Axis) -> Axis:
    return {f"{a}, {b}": {**outer[a], **inner[b]} for a in outer for b in inner}


def workloads(names: str) -> Axis:
    return {workload: {"workload": workload} for workload in names.split()}


def count_threads(count: int) -> str:
    return "1 thread" if count == 1 else f"{count} threads"


def threads(counts: Iterable[int]) -> Axis:
    return {count_threads(count): {"threads": count} for count in counts}


def one_thread(figures: Figures, timers: int) -> list[str]:
    rows = subjects("wheel queue-at queue-delay libuv libevent libev libev-lazy")
    columns: Axis = {
        f"{workload}, {metric[-2:].replace('u', 'µ')}": dict(workload=workload, metric=metric)
        for workload, metric in ONE_THREAD.items()
    }
    columns["bytes per timer"] = dict(workload="churn", metric="bytes")
    return grid(figures, f"{timers:,} timers", rows, columns, timers=timers)


def one_each(figures: Figures, rows: list[tuple[str, str, str, str, str]]) -> list[str]:
    """Each row is a workload, a subject, a metric, its unit, and what the figure is."""
    lines = (
        [f"{workload}: {text}", cell(figures, metric, unit, workload=workload, subject=subject)]
        for workload, subject, metric, unit, text in rows
    )
    return markdown(["workload", "figure"], lines)


def patterns(figures: Figures) -> list[str]:
    def times(workload: str, subject: str) -> str:
        cells = [cell(figures, "time_ns", workload=workload, subject=subject, threads=count)
                 for count in ANY]
        return " / ".join(each or "–" for each in cells) if any(cells) else ""

    keepers = "manager manager-limit manager-polled floor libevent-locked".split()
    corner = f"ns per step, with {' / '.join(map(str, ANY))} threads"
    rows = (
        [f"{workload}: {step}", *(times(workload, subject) for subject in keepers),
         cell(figures, "peak_mib", workload=workload, subject="manager", threads=ANY[-1])]
        for workload, step in STEPS.items()
    )
    return markdown([corner, *map(name, keepers), f"manager's peak MiB, with {ANY[-1]}"], rows)


def place(job: Job) -> str:
    """What sets a job apart from the others of its workload."""
    rows = [row for row in ROWS if job.workload in row.workloads.split()]
    if len({count for row in rows for count in row.threads}) > 1:
        return f" with {count_threads(job.threads)}"
    return f" at {job.timers:,}" if len({n for row in rows for n in row.timers}) > 1 else ""


def losses(figures: Figures) -> list[str]:
    """The floor is no peer: it lacks most of what a manager does."""
    found: dict[str, list[str]] = {}
    for job in figures:
        peers = [other for other in figures if other == job.rival(other.subject)
                 and other.subject not in OURS and other.subject != "floor"]
        if job.subject not in OURS or not peers:
            continue
        for metric in (each for each in figures[job] if each.endswith(("_ns", "_us", "_ms"))):
            best, peer = min((typical(figures, each, metric) or 0, each.subject) for each in peers)
            ours = typical(figures, job, metric) or 0
            if ours > LEVEL * best > 0:
                what = f"{job.workload}{place(job)}, `{metric}`"
                found.setdefault(what, []).append(
                    f"{name(job.subject)} {number(ours / best)} × {peer}")
    rows = [[what, "; ".join(texts)] for what, texts in sorted(found.items())]
    return markdown(["figure", "ours"], rows, "---") if rows else ["No peer was faster."]


def machine(machines: dict[str, str]) -> list[str]:
    """Parts that were recorded on different machines say so."""
    parts_on: dict[str, list[str]] = {}
    for part, facts in machines.items():
        parts_on.setdefault(facts, []).append(f"`{part}`")
    sentences = (
        f"The machine: {facts}." if len(parts_on) == 1 else f"For {', '.join(parts)}: {facts}."
        for facts, parts in parts_on.items()
    )
    return textwrap.wrap(" ".join(sentences), 100)


def headline(figures: Figures) -> list[str]:
    cases = [
        ("firing one and starting it again", "hold", "time_ns", "queue-delay", "libuv"),
        ("pushing an idle timeout back", "keepalive", "time_ns", "queue-delay", "libuv"),
        ("a quiet server's worst round trip, when all expire within a second",
         "leases-expire", "worst_trip_ms", "adapter", "uv-timer"),
        ("p99 lateness, when another thread starts them flat out",
         "load", "p99_ms", "manager", "plain-libuv"),
    ]
    rows = (
        [label, *(cell(figures, metric, metric[-2:], subject=subject, workload=workload,
                       timers=M, threads=1) for subject in pair)]
        for label, workload, metric, *pair in cases
    )
    return markdown(["with a million timers", "tickwheel", "libuv's own timers"], rows)


def make_tables(figures: Figures, machines: dict[str, str]) -> dict[str, list[str]]:
    servers = subjects("adapter uv-timer")
    return {
        "headline": headline(figures),
        "machine": machine(machines),
        "hundred": one_thread(figures, 100),
        "million": one_thread(figures, M),
        "whole": one_each(figures, WHOLE),
        "saturated": grid(
            figures, "requests in flight",
            cross({f"{n:,}": {"timers": n} for n in PARTS["server"].rows[0].timers}, servers),
            metrics(p99_ms="p99 lateness of deadlines, ms", heartbeats_pct="heartbeats sent, %",
                    requests_per_s="requests a second"),
            workload="saturated"),
        "leases": grid(figures, "while a million leases", LEASES, servers),
        "patterns": patterns(figures),
        "firing": grid(
            figures, "",
            cross(cross(workloads("load cancel"), threads([1, 4])),
                  subjects("manager manager-batch manager-polled plain-libuv")),
            metrics(start_ns="one start, ns", cpu_ns="CPU per timer, ns", bytes="bytes per timer",
                    p99_ms="p99 lateness, ms", early="early")),
        "worker": one_each(figures, WORKER),
        "lambda": grid(figures, "", metrics(cpu_ns="CPU for a start and cancel, ns"),
                       subjects("schedule scoped-timer multimap asio"), workload="lambda"),
        "losses": losses(figures),
    }
