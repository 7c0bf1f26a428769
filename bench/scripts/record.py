"""Records the run that the docs show, and publishes it."""

import math
import os
import re
import shutil
import time
from pathlib import Path
from typing import Optional

from builds import ROOT, run
from charts import draw_charts
from measure import by_setting, jobs_of, measure
from plan import PARTS
from results import load, save
from tables import make_tables
from verdicts import print_verdicts

RESULTS = "bench/results"
PAGES = ("README.md", "docs/performance.md")
BLOCK = re.compile(r"^<!-- table (\S+) -->$.*?^<!-- end -->$", re.MULTILINE | re.DOTALL)


def describe_machine(build: Path) -> str:
    cpu = dict(re.findall(r"^\s*(.+?):\s+(.+)$", run("env", "LC_ALL=C", "lscpu"), re.MULTILINE))
    system = run("sh", "-c", '. /etc/os-release && echo "$PRETTY_NAME"')
    libev = run("sh", "-c", "echo EV_VERSION_MAJOR EV_VERSION_MINOR | cpp -P -include ev.h")
    facts = [
        cpu["Model name"],
        f"{os.cpu_count()} cores",
        f"{cpu['L3 cache'].partition(' (')[0]} of L3" if "L3 cache" in cpu else "",
        f"under {cpu['Hypervisor vendor']}" if "Hypervisor vendor" in cpu else "",
        system,
        run(os.environ.get("CC", "cc"), "--version").splitlines()[0],
        "libuv " + run("pkg-config", "--modversion", "libuv"),
        "libevent " + run("pkg-config", "--modversion", "libevent_core"),
        "libev " + ".".join(libev.split()[-2:]),
        run(build / "cli/tickwheel", "--version"),
    ]
    return ", ".join(fact.strip() for fact in facts if fact)


def updated_pages(root: Path) -> dict[Path, str]:
    tables = make_tables(*load(root / RESULTS))
    unused = set(tables)

    def fill(block: re.Match[str]) -> str:
        if block[1] not in tables:
            raise SystemExit(f"there is no table '{block[1]}'; there are: {', '.join(tables)}")
        unused.discard(block[1])
        return "\n".join([f"<!-- table {block[1]} -->", "", *tables[block[1]], "", "<!-- end -->"])

    pages = {root / page: BLOCK.sub(fill, (root / page).read_text("utf-8")) for page in PAGES}
    if unused:
        raise SystemExit(f"no page has a place for the tables: {', '.join(sorted(unused))}")
    return pages


def check_tables() -> None:
    for page, text in updated_pages(ROOT).items():
        if text != page.read_text("utf-8"):
            raise SystemExit(f"{page} does not show the saved run: run bench/run --publish")


def publish(root: Path) -> None:
    figures, _ = load(root / RESULTS)
    for page, text in updated_pages(root).items():
        page.write_text(text, "utf-8")
    draw_charts(figures, root / "docs/charts")
    print_verdicts(figures)


def copy_of_pages(folder: Path) -> Path:
    (folder / "docs/charts").mkdir(parents=True, exist_ok=True)
    for page in PAGES:
        shutil.copy(ROOT / page, folder / page)
    return folder


def record(parts: list[str], build: Path, shorten: int, rounds: Optional[int]) -> None:
    """Each part is saved once it is complete, so a run that was cut short can go on by name."""
    if not shutil.which("gnuplot"):
        raise SystemExit("gnuplot is not installed")
    root = ROOT if shorten == 1 else copy_of_pages(build / "bench/quick")
    machine = describe_machine(build)
    (root / RESULTS).mkdir(parents=True, exist_ok=True)

    for index, name in enumerate(parts):
        began = time.monotonic()
        part = PARTS[name]
        jobs = by_setting([job for row in part.rows for job in jobs_of(row, row.releases)])
        if rounds:
            figures = measure(jobs, build, shorten, rounds, slow_seconds=math.inf)
        else:
            figures = measure(jobs, build, shorten, part.rounds, part.seconds / shorten)
        save(root / RESULTS / f"{name}.jsonl", machine, figures)
        print(f"saved {name} after {time.monotonic() - began:.0f} s;",
              f"left: {' '.join(parts[index + 1:]) or 'none'}", flush=True)
    publish(root)
    print(f"\nPublished in {root}." + (" Quick figures mean nothing." if shorten > 1 else ""))
