"""`bench`: what the helpers cost, each as a ratio to the same work without them."""

import argparse
import os
import platform
from collections.abc import Callable, Iterator
from pathlib import Path

from helpers.models.budget import tracking
from tools.bench.click import click
from tools.bench.experiments import approving, isolating, tracing
from tools.bench.site import starting
from tools.bench.timing import Ratio
from tools.bench.workloads import checking, growth, importing, replaying, watching
from tools.refresh import NO_KEY

BENCHMARKS: dict[str, Callable[[], Iterator[Ratio]]] = {
    "import": importing,
    "watch": watching,
    "replay": replaying,
    "click": click,
    "check": checking,
    "growth": growth,
    "trace": tracing,
    "isolation": isolating,
    "roads": approving,
    "site": starting,
}


def run(arguments: list[str], home: Path) -> int:
    parser = argparse.ArgumentParser(prog="bench", description=__doc__)
    parser.add_argument("--only", choices=BENCHMARKS, action="append", help="may be repeated")
    names = parser.parse_args(arguments).only or BENCHMARKS
    os.environ.update(NO_KEY)
    tracking.set(None)  # It would slow the bare side of each ratio too, and so flatter the ratio.
    print(f"Python {platform.python_version()}, {platform.system()}, {os.cpu_count()} cores")
    print(f"{'Work':<44}{'Measured':>12}{'Against':>12}{'Ratio':>7}{'Limit':>7}")
    over = False
    for name in names:
        for row in BENCHMARKS[name]():
            ratio = row.measured / row.against
            mark = ""
            if ratio > row.limit:
                over, mark = True, "  OVER"
            print(
                f"{row.work:<44}{row.measured:>9,.1f} {row.unit}{row.against:>9,.1f} {row.unit}"
                f"{ratio:>7.2f}{row.limit:>7.2f}{mark}"
            )
    return int(over)
