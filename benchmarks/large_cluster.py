"""Membership, the directory, records and mirror placement on a simulated network. Load changes no figure."""

import gc
import sys
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import closing

from benchmarks.report import Report, arguments, positive, repeat
from tests.cluster.large_simulation import MIRRORS, NODES_IN_A_PROJECT, LargeSimulation

IDLE_SECONDS = 30  # Every periodic exchange falls due in this time.
LOSS = 0.05


def measure_traffic(report: Report, sim: LargeSimulation) -> None:
    sim.write_record(sim.names[0])
    sim.run_until(sim.records_agree, 60)
    sim.sent.clear()
    sim.bytes = weights = Counter()
    sim.run(IDLE_SECONDS)
    sim.bytes = None
    size = len(sim.names)
    report.add(f"Messages per idle node, {size} nodes", [it / IDLE_SECONDS for it in sim.sent.values()], "/s")
    for part, total in sorted(weights.items()):
        report.add(f"Sent for {part}, on average", [total / size / IDLE_SECONDS], "B/s")


def measure_balance(report: Report, sim: LargeSimulation) -> None:
    held = sim.owners_held()
    report.add("Owners that a node mirrors", [held[it] for it in sim.names], at_most=MIRRORS)
    asked = [len(sim.asked_about(it, "project-0")) for it in sim.names]
    report.add(
        f"Peers asked about a project on {NODES_IN_A_PROJECT} nodes", asked, at_most=NODES_IN_A_PROJECT
    )


def measure_spreading(report: Report, sim: LargeSimulation, repeats: int) -> None:
    def time_until(condition: Callable[[], bool]) -> float:
        started = sim.now
        sim.run_until(condition, 300)
        return sim.now - started

    def trial(_: int) -> Iterator[tuple[str, float]]:
        sim.settle()
        sim.loss = LOSS
        sim.create_room(sim.rng.choice(sim.names))
        yield "A new room is listed on all", time_until(sim.listings_agree)
        for owner in sim.rng.sample(sim.names, len(sim.names) // 10):
            sim.create_room(owner)
        yield "The same for one on each tenth node", time_until(sim.listings_agree)
        sim.write_record(sim.rng.choice(sim.names))
        yield "A record is on all", time_until(sim.records_agree)
        sim.loss = 0.0

    for name, seconds in repeat(trial, repeats).items():
        report.add(f"{name}, {LOSS:.0%} loss", seconds, "s", 30)


def main() -> int:
    parser = arguments(__doc__, repeats=3)
    parser.add_argument("--nodes", type=positive, nargs="+", default=[50, 500], help="default: 50 500")
    parser.add_argument("--rooms", type=positive, default=10, help="on each node; default: %(default)s")
    options = parser.parse_args()
    gc.disable()  # It would keep walking millions of listings.
    report = Report(f"Large clusters, simulated, with {options.rooms} rooms on each node", judged_by=max)
    for size in options.nodes:
        with closing(LargeSimulation(size, seed=0, rooms=options.rooms)) as sim:
            sim.run_until(lambda: sim.views_agree() and sim.listings_agree(), 600, step=1)
            report.add(f"All know all members and rooms, {size} started at once", [sim.now], "s")
            sim.settle()
            measure_traffic(report, sim)
            measure_balance(report, sim)
            measure_spreading(report, sim, options.repeats)
    return report.finish()


if __name__ == "__main__":
    sys.exit(main())
