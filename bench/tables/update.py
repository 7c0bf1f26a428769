"""Rewrites what stands between `<!-- table NAME -->` and `<!-- end -->` in the docs."""

import argparse
import re
from collections.abc import Callable
from pathlib import Path

import figures
import losses
import verdicts
from results import MILLION

ROOT = Path(__file__).resolve().parents[2]
PAGES = (ROOT / "README.md", ROOT / "docs/performance.md", ROOT / "bench/README.md")
BLOCK = re.compile(r"^<!-- table (\S+) -->$.*?^<!-- end -->$", re.MULTILINE | re.DOTALL)

TABLES: dict[str, Callable[[], list[str]]] = {
    "headline": figures.headline,
    "machine": figures.machine,
    "hundred": lambda: figures.one_thread(100),
    "million": lambda: figures.one_thread(MILLION),
    "ten-million": figures.ten_million,
    "clear": figures.clear,
    "saturated": figures.saturated,
    "leases": figures.leases,
    "deadlines": figures.deadlines,
    "load": lambda: figures.fired("load"),
    "cancel": lambda: figures.fired("cancel"),
    "punctuality": figures.punctuality,
    "connections": figures.connections,
    "losses": losses.losses,
    "targets": verdicts.targets,
    "connection-targets": verdicts.connection_targets,
}


def fill(block: re.Match[str]) -> str:
    name = block[1]
    if name not in TABLES:
        raise SystemExit(f"there is no table '{name}'; there are: {', '.join(TABLES)}")
    return "\n".join([f"<!-- table {name} -->", "", *TABLES[name](), "", "<!-- end -->"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true", help="only fail if a table is out of date")
    only_checks = parser.parse_args().check

    for page in PAGES:
        before = page.read_text(encoding="utf-8")
        after, count = BLOCK.subn(fill, before)
        if count == 0:
            raise SystemExit(f"{page} has no table")
        if after == before:
            continue
        if only_checks:
            raise SystemExit(f"{page} does not show the saved run: run bench/publish")
        page.write_text(after, encoding="utf-8")


if __name__ == "__main__":
    main()
