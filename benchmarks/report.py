"""What every benchmark shares: repeats, timing, and a table of figures against their targets."""

import argparse
import os
import platform
import statistics
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path


def arguments(description: str | None, repeats: int) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--repeats", type=positive, default=repeats, help="default: %(default)s")
    return parser


def positive(text: str) -> int:
    if (number := int(text)) < 1:
        raise argparse.ArgumentTypeError(f"must be 1 or more, not {number}")
    return number


def timed(action: Callable[[], object]) -> float:
    """The seconds that it takes."""
    started = time.perf_counter()
    action()
    return time.perf_counter() - started


def repeat(trial: Callable[[int], Iterable[tuple[str, float]]], times: int) -> dict[str, list[float]]:
    """Run a trial that takes its number and yields named figures, and gather those by name."""
    samples = defaultdict(list)
    for number in range(times):
        for name, figure in trial(number):
            samples[name].append(figure)
    return dict(samples)


class Report:
    """A Markdown table, printed a row at a time so that a long run shows its progress."""

    def __init__(self, title: str, judged_by: Callable[[Sequence[float]], float] = statistics.median) -> None:
        """`judged_by` picks the figure that must meet a target: `max` for a deadline that every sample keeps."""
        self._judged_by = judged_by
        self._missed = False
        self._load_before = os.getloadavg()[0]
        print(f"{title}\n{_hardware()}\n")
        _print_row("Measure", "Median", "Range", "Samples", "Target")
        _print_row(*["---"] * 5)

    def add(self, name: str, samples: Sequence[float], unit: str = "", at_most: float | None = None) -> None:
        target = ""
        if at_most is not None:
            met = self._judged_by(samples) <= at_most
            self._missed |= not met
            target = f"{_figure(at_most, unit)}: {'met' if met else 'MISSED'}"
        spread = f"{_figure(min(samples))} to {_figure(max(samples))}" if len(samples) > 1 else ""
        _print_row(name, _figure(statistics.median(samples), unit), spread, str(len(samples)), target)

    def finish(self) -> int:
        """The exit status: 1 if a target was missed."""
        print(f"\nLoad average: {self._load_before:.1f} before, {os.getloadavg()[0]:.1f} after.")
        return int(self._missed)


def _figure(value: float, unit: str = "") -> str:
    digits = f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"
    return f"{digits} {unit}".strip()


def _print_row(name: str, median: str, spread: str, samples: str, target: str) -> None:
    print(f"| {name:<56} | {median:>9} | {spread:>18} | {samples:>7} | {target:<14} |", flush=True)


def _hardware() -> str:
    cpuinfo = Path("/proc/cpuinfo")
    lines = cpuinfo.read_text().splitlines() if cpuinfo.exists() else []
    models = (line.partition(":")[2].strip() for line in lines if line.startswith("model name"))
    processor = next(models, platform.machine())
    return f"{os.cpu_count()} cores of {processor}, {platform.system()}, Python {platform.python_version()}"
