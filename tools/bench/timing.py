"""Measuring several things side by side."""

import statistics
import time
from collections.abc import Callable
from typing import NamedTuple


class Ratio(NamedTuple):
    work: str
    measured: float
    against: float
    limit: float
    unit: str = "ms"


def timed(job: Callable[[], object], times: int = 1) -> Callable[[], float]:
    def milliseconds() -> float:
        start = time.perf_counter()
        for _ in range(times):
            job()
        return (time.perf_counter() - start) * 1000 / times

    return milliseconds


def interleaved(rounds: int, *measures: Callable[[], float], warm_up: int = 1) -> list[float]:
    """The median of each measure. They take turns, in a rotating order, to share any noise."""
    samples: list[list[float]] = [[] for _ in measures]
    for number in range(warm_up + rounds):
        for turn in range(len(measures)):
            which = (number + turn) % len(measures)
            samples[which].append(measures[which]())
    return [statistics.median(each[warm_up:]) for each in samples]
