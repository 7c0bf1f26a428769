"""What is measured, and the targets that it is held to."""

from collections.abc import Sequence
from typing import NamedTuple, Optional

K = 1000
M = 1_000_000

# The last commit of each release that a figure is compared with.
RELEASES = {"0.1.0": "94eeeb7", "0.3.0": "244a2ab"}
LAST_RELEASE = "0.3.0"

# The releases that lack a call which a workload or a subject needs.
TOO_OLD: dict[str, tuple[str, ...]] = {"evict": ("0.1.0",), "manager-polled": ("0.1.0", "0.3.0")}

OURS = """wheel queue queue-at queue-delay queue-clear queue-free adapter program
          manager manager-limit manager-batch manager-polled schedule scoped-timer""".split()

# How many times worse than the last release's any figure of ours may be.
WORST_REGRESSION = 1.1
HIGHER_IS_BETTER = {"heartbeats_pct", "requests_per_s"}

# The workloads that any bench_subject can run, and the figure that each is known by.
ONE_THREAD = {"churn": "time_ns", "hold": "time_ns", "keepalive": "time_ns", "storm": "worst_us"}

# The workloads that run `tickwheel load`, and the range of their delays in seconds.
PROGRAM_DELAYS = {"load-5..7s": (5, 7), "load-5..15s": (5, 15)}

# The workloads that are too noisy to judge by one round, however long a round takes.
ALWAYS_REPEATED = {"load-5..7s"}


class Row(NamedTuple):
    """Every subject on every workload, at every size. Names have spaces between them."""

    workloads: str
    subjects: str
    timers: Sequence[int]
    threads: Sequence[int] = (1,)
    releases: Sequence[str] = (LAST_RELEASE,)  # a recording also runs our subjects from these


class Part(NamedTuple):
    seconds: int  # a recording begins no further round that would take it past this
    rounds: int  # at most
    rows: list[Row]


class Target(NamedTuple):
    workloads: str
    subjects: str
    metric: str
    limit: float
    against: str = ""  # the limit is a ratio to this subject, or to "@RELEASE" of the same one
    goal: Optional[float] = None  # hoped for, beyond the limit
    timers: Sequence[int] = ()  # empty for any
    threads: Sequence[int] = ()


LAYERS = "wheel queue-at queue-delay"
FEW = (100, K, 10 * K)
FLOORED = "manager manager-limit floor"
LOCKED = "manager libevent-locked"
PATTERNS = "pair wide mixed reset hedge"
ANY = (1, 2, 8)
SEVERAL = (2, 8)

PARTS = {
    "patterns": Part(70, 5, [
        Row("pair", LOCKED, [K], ANY),
        Row("pair", "manager-polled", [K], ANY),
        Row("pair mixed hedge", FLOORED, [K], ANY),
        Row("wide", FLOORED, [20 * K], ANY),
        Row("reset", FLOORED, [10 * K], ANY),
        Row("release", LOCKED, [K], ANY),
        Row("handoff", LOCKED, [K], SEVERAL),
        Row("many", LOCKED, [M], ANY),
        Row("lambda", "schedule scoped-timer multimap asio", [K], releases=()),
    ]),
    "firing": Part(130, 3, [
        Row("load", "manager manager-batch manager-polled plain-libuv", [M]),
        Row("load", "manager plain-libuv", [M], [4]),
        Row("cancel", "manager plain-libuv", [M]),
    ]),
    "worker": Part(20, 5, [
        Row("crowd", "manager", [4 * K], [64]),
        Row("stream", "manager", [M]),
        Row("flood", "manager", [10 * M]),
        Row("fine-tick", "manager", [100 * K]),
        Row("idle", "manager", [1], releases=()),
    ]),
    "program": Part(140, 3, [
        Row("load-5..7s", "program", [10 * M], releases=("0.1.0", LAST_RELEASE)),
        Row("load-5..15s", "program", [10 * M]),
    ]),
    "few": Part(30, 7, [
        Row("churn hold keepalive storm", f"{LAYERS} libuv libevent libev", FEW),
        Row("keepalive", "libev-lazy", FEW),
        Row("small", "queue", [1]),
    ]),
    "million": Part(100, 5, [
        Row("churn hold keepalive storm", f"{LAYERS} libuv libev", [M]),
        Row("churn", "libevent", [M]),
        Row("keepalive", "libev-lazy", [M]),
    ]),
    "ten-million": Part(55, 3, [
        Row("churn", "wheel queue-at", [10 * M]),
        Row("hold", "wheel", [10 * M]),
        Row("clear", "queue-clear queue-free", [10 * M]),
        Row("evict", "wheel heap", [10 * M]),
    ]),
    "server": Part(60, 3, [
        Row("saturated", "adapter uv-timer", [500, 14 * K]),
        Row("leases-expire leases-pending", "adapter uv-timer", [M]),
    ]),
}

ROWS = [row for part in PARTS.values() for row in part.rows]

TARGETS = [
    Target("churn", "wheel", "time_ns", 0.9, "@0.3.0", timers=FEW),
    Target("churn", "wheel", "time_ns", 0.5, "libev", timers=[100, K]),
    Target("churn", "wheel", "time_ns", 0.33, "libev", goal=0.25, timers=[M]),
    Target("hold", "wheel", "time_ns", 0.2, "libev", timers=[M]),
    Target("keepalive", "wheel", "time_ns", 0.38, "libev", timers=[M]),
    Target("storm", LAYERS, "worst_us", 1, "libev", timers=[M]),
    Target("evict", "wheel", "time_ns", 0.5, "heap", goal=0.2),
    Target("churn", "queue-at", "time_ns", 0.8, "libev", timers=[100, K]),
    Target("churn hold keepalive", "queue-at", "time_ns", 0.6, "libev", timers=[M]),
    Target("churn hold keepalive", "queue-at queue-delay", "time_ns", 1, "libev", timers=[K]),
    Target("clear", "queue-clear queue-free", "time_ns", 100),
    Target("small", "queue", "resident_kib", 32, goal=16),

    Target("saturated", "adapter", "p99_ms", 1.2, "uv-timer"),
    Target("saturated", "adapter", "heartbeats_pct", 0.9, "uv-timer"),
    Target("leases-expire", "adapter", "worst_trip_ms", 0.02, "uv-timer"),
    Target("leases-pending", "adapter", "cpu_us", 0.75, "uv-timer"),

    Target(PATTERNS, "manager manager-limit", "time_ns", 1.8, "floor", goal=1.3, threads=SEVERAL),
    Target("pair release", "manager", "time_ns", 1.3, "libevent-locked", goal=1, threads=[1]),
    Target("many", "manager", "time_ns", 1, "libevent-locked", threads=[1]),
    Target("pair many", "manager", "time_ns", 0.35, "libevent-locked", goal=0.2, threads=SEVERAL),
    Target("release", "manager", "time_ns", 0.5, "libevent-locked", threads=SEVERAL),
    Target("handoff", "manager", "time_ns", 0.7, "libevent-locked"),
    Target("lambda", "schedule", "cpu_ns", 1, "multimap", goal=0.5),
    Target("lambda", "scoped-timer", "cpu_ns", 1.7, "multimap", goal=1),
    Target("load", "manager manager-batch", "cpu_ns", 0.125, "plain-libuv", goal=0.08),
    Target("pair", "manager-polled", "time_ns", 1.1, "manager"),
    Target("load", "manager-polled", "cpu_ns", 1.1, "manager"),
    Target("load", "manager manager-batch", "start_ns", 2, "plain-libuv"),
    # These are 88 and 80 bytes for a timer, and less than one for its share of the process.
    Target("load", "manager manager-batch", "bytes", 89, goal=81, threads=[1]),
    Target("load cancel flood", "manager manager-batch", "p99_ms", 2),
    Target("load cancel fine-tick stream", "manager manager-batch manager-polled", "early", 0),
    Target("fine-tick", "manager", "p99_ms", 0.5),
    Target("crowd", "manager", "late_ms", 2, goal=1.2),
    # The worker keeps up if its backlog stays under one delay, and the starts keep their pace.
    Target("stream", "manager", "p99_ms", 5, goal=2),
    Target("stream", "manager", "interval_ns", 1010),
    Target("idle", "manager", "wakeups", 0),
    Target("load-5..7s", "program", "p99_ms", 1, "@0.1.0"),
    Target("load-5..15s", "program", "p99_ms", 15, goal=2),
]
