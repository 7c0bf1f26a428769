"""Figures, names and tables in Markdown."""

from collections.abc import Iterable

from results import OURS


def number(value: float) -> str:
    if value >= 10 or value == int(value):
        return f"{value:,.0f}"
    return f"{value:.1f}" if value >= 1 else f"{value:.2f}"


def name(subject: str) -> str:
    return f"**{subject}**" if subject in OURS else subject


def place(timers: int, starters: int) -> str:
    """What sets a measurement apart from the others of its workload."""
    if starters == 0:
        return f"{timers:,}"
    return "1 thread" if starters == 1 else f"{starters} threads"


def table(heads: list[str], rows: Iterable[list[str]], labels: int = 1) -> list[str]:
    """The first `labels` columns are text. A row with no figure is left out."""
    filled = [row for row in rows if any(row[labels:]) or labels == len(heads)]
    if not filled:
        raise SystemExit(f"the saved run has no figures for the table of {heads}")
    rule = "|" + "---|" * labels + "--:|" * (len(heads) - labels)
    lines = ["| " + " | ".join(row) + " |" for row in [heads, *filled]]
    return [lines[0], rule, *lines[1:]]
