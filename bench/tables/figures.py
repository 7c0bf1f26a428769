"""The tables that show the saved run's figures as they are."""

import textwrap

from markup import name, number, table
from results import MEDIANS, MILLION, ONE_THREAD, THOUSAND, Key, read_connections, read_files

THREADS = (1, 2, 4)


def cell(workload: str, timers: int, starters: int, subject: str, metric: str) -> str:
    """Empty if the run did not measure it."""
    median = MEDIANS.get(Key(workload, timers, starters, subject, metric))
    return "" if median is None else number(median)


def subjects_of(workload: str) -> list[str]:
    return list(dict.fromkeys(key.subject for key in MEDIANS if key.workload == workload))


def one_thread(timers: int) -> list[str]:
    def row(subject: str) -> list[str]:
        times = [cell(each, timers, 0, subject, metric) for each, metric in ONE_THREAD.items()]
        sizes = [cell(each, timers, 0, subject, "bytes") for each in ONE_THREAD]
        return [name(subject), *times, next(filter(None, sizes), "")]

    heads = [f"{timers:,} timers", "churn, ns", "hold, ns", "keepalive, ns", "storm, µs"]
    return table([*heads, "bytes per timer"], map(row, subjects_of("keepalive")))


def ten_million() -> list[str]:
    def row(subject: str) -> list[str]:
        times = [cell(each, 10 * MILLION, 0, subject, "time_ns") for each in workloads]
        return [name(subject), *times, cell("churn", 10 * MILLION, 0, subject, "bytes")]

    workloads = ("churn", "hold", "keepalive")
    heads = ["10,000,000 timers", *(f"{each}, ns" for each in workloads), "bytes per timer"]
    return table(heads, map(row, ("wheel", "queue-at")))


def clear() -> list[str]:
    rows = (
        [f"`tw_queue_{call}`", cell("clear", 10 * MILLION, 0, f"queue-{call}", "time_ns")]
        for call in ("clear", "free")
    )
    return table(["10,000,000 timers", "ns per timer"], rows)


def deadlines() -> list[str]:
    variants = (
        ("start and cancel", "deadlines", THOUSAND),
        ("with a `release`", "deadlines-release", THOUSAND),
        ("another thread cancels", "deadlines-handoff", THOUSAND),
        ("1,000,000 in flight", "deadlines-many", MILLION),
    )

    def row(label: str, workload: str, timers: int, subject: str) -> list[str]:
        times = [cell(workload, timers, threads, subject, "time_ns") for threads in THREADS]
        return [label, name(subject), *times, cell(workload, timers, 4, subject, "peak_mib")]

    rows = (
        row(label, workload, timers, subject)
        for label, workload, timers in variants
        for subject in subjects_of(workload)
    )
    heads = ["1 thread, ns", "2 threads, ns", "4 threads, ns", "peak memory with 4, MiB"]
    return table(["", "", *heads], rows, labels=2)


def fired(workload: str) -> list[str]:
    metrics = ("start_ns", "cpu_ns", "bytes", "p99_us", "early")
    heads = ["one start, ns", "CPU per timer, ns", "bytes per timer", "p99 lateness, µs", "early"]
    rows = (
        [str(n), name(subject), *(cell(workload, MILLION, n, subject, each) for each in metrics)]
        for n in THREADS
        for subject in subjects_of(workload)
    )
    return table(["threads", "", *heads], rows, labels=2)


def punctuality() -> list[str]:
    cases = (
        ("100,000 timers and a tick of 100 µs: p99 lateness, µs", "fine-tick", 100_000, "p99_us"),
        ("a 1 ms period while a thread starts 10,000,000 timers: p99 lateness, µs",
         "flood", 10 * MILLION, "p99_us"),
        ("one timer, an hour away: wake-ups in 10 s", "idle", 1, "wakeups"),
    )
    rows = (
        [label, cell(workload, timers, 1, "manager", metric)]
        for label, workload, timers, metric in cases
    )
    return table(["", name("manager")], rows)


def saturated() -> list[str]:
    metrics = ("p99_ms", "heartbeats_pct", "requests_per_s")
    heads = ["p99 lateness of deadlines, ms", "heartbeats sent, %", "requests a second"]
    rows = (
        [f"{load:,}", name(subject), *(cell("saturated", load, 0, subject, m) for m in metrics)]
        for load in sorted({key.timers for key in MEDIANS if key.workload == "saturated"})
        for subject in subjects_of("saturated")
    )
    return table(["requests in flight", "", *heads], rows, labels=2)


def leases() -> list[str]:
    cases = (
        ("expire within a second: worst round trip, ms", "leases-expire", "worst_trip_ms"),
        ("are pending: CPU per request, µs", "leases-pending", "cpu_us"),
        ("are pending: the part of that outside the kernel, µs", "leases-pending", "user_cpu_us"),
    )
    subjects = subjects_of("leases-expire")
    rows = (
        [label, *(cell(workload, MILLION, 0, subject, metric) for subject in subjects)]
        for label, workload, metric in cases
    )
    return table(["while 1,000,000 leases", *map(name, subjects)], rows)


def connections() -> list[str]:
    return table(["", "`tickwheel serve`"], (row[:2] for row in read_connections()))


def machine() -> list[str]:
    """Parts that were recorded on different machines say so."""
    parts_on: dict[str, list[str]] = {}
    for part, facts in read_files("*.machine").items():
        parts_on.setdefault("; ".join(facts), []).append(f"`{part}`")

    sentences = (
        f"The machine: {facts}." if len(parts_on) == 1 else f"For {', '.join(parts)}: {facts}."
        for facts, parts in parts_on.items()
    )
    return textwrap.wrap(" ".join(sentences), 100)


def headline() -> list[str]:
    """The README's table, which adds to what its chart shows."""

    def duration(key: Key) -> str:
        unit = key.metric.rpartition("_")[2]
        if unit == "us":
            return f"{number(MEDIANS[key] / THOUSAND)} ms"
        return f"{number(MEDIANS[key])} {unit}"

    def row(label: str, ours: Key, peer: str) -> list[str]:
        return [label, duration(ours), duration(ours._replace(subject=peer))]

    rows = (
        row(
            "firing one and starting it again",
            Key("hold", MILLION, 0, "queue-delay", "time_ns"),
            "libuv",
        ),
        row(
            "pushing an idle timeout back",
            Key("keepalive", MILLION, 0, "queue-delay", "time_ns"),
            "libuv",
        ),
        row(
            "a quiet server's worst round trip, when all expire within a second",
            Key("leases-expire", MILLION, 0, "adapter", "worst_trip_ms"),
            "uv-timer",
        ),
        row(
            "p99 lateness, when another thread starts them flat out",
            Key("load", MILLION, 1, "manager", "p99_us"),
            "plain-libuv",
        ),
    )
    return table(["with a million timers", "tickwheel", "libuv's own timers"], rows)
