"""The real membership code on a simulated network. Times are simulated, so load changes no figure."""

import sys
from collections.abc import Iterator

from benchmarks.report import Report, arguments, positive, repeat
from tests.cluster.simulation import Simulation

SIZES = (5, 50, 200)
LOSS = 0.05
NOISE = 1.1  # Two rates that are within this ratio count as equal.


def settled(nodes: int) -> Simulation:
    sim = Simulation(nodes, seed=0, directories=False)
    sim.run_until(sim.views_agree, 120)
    quieten(sim)
    return sim


def quieten(sim: Simulation) -> None:
    sim.run_until(lambda: not any(sim.nodes[name].view.news for name in sim.up()), 120)


def message_rate(sim: Simulation, seconds: float) -> float:
    sim.sent.clear()
    sim.run(seconds)
    return sim.sent.total() / len(sim.nodes) / seconds


def measure_traffic(report: Report, clusters: dict[int, Simulation]) -> None:
    for loss, seconds in ((0.0, 30), (LOSS, 120)):
        rates = {}
        for nodes, sim in clusters.items():
            sim.loss = loss
            rates[nodes] = message_rate(sim, seconds)
            sim.loss = 0.0
            report.add(f"Messages per node, {nodes} nodes, {loss:.0%} loss", [rates[nodes]], "/s")
        growth = rates[SIZES[-1]] / rates[SIZES[0]]
        report.add(f"Growth from {SIZES[0]} to {SIZES[-1]} nodes, {loss:.0%} loss", [growth], "x", NOISE)


def measure_detection(report: Report, sim: Simulation, repeats: int) -> None:
    def crash(_: int) -> Iterator[tuple[str, float]]:
        quieten(sim)
        sim.run(sim.rng.uniform(0, 5))
        victim, killed_at = sim.rng.choice(sim.up()), sim.now
        sim.kill(victim)
        sim.run_until(lambda: "alive" not in sim.opinions_of(victim), 300)
        yield "suspected", sim.now - killed_at
        sim.run_until(lambda: sim.opinions_of(victim) == {"dead"}, 300)
        yield "dead", sim.now - killed_at
        sim.boot(victim)
        sim.run_until(sim.views_agree, 120)

    for state, seconds in repeat(crash, repeats).items():
        report.add(f"A crash is {state} on all, {len(sim.nodes)} nodes", seconds, "s")


def measure_false_deaths(report: Report, sim: Simulation, minutes: int) -> None:
    sim.loss = LOSS
    sim.changes.clear()
    rate = message_rate(sim, minutes * 60)
    deaths = sum(state == "dead" for _, _, state in sim.changes)
    conditions = f"{len(sim.nodes)} nodes, {LOSS:.0%} loss, {minutes} min"
    report.add(f"Messages per node, {conditions}", [rate], "/s")
    report.add(f"False deaths, {conditions}", [deaths], at_most=0)


def main() -> int:
    parser = arguments(__doc__, repeats=10)
    parser.add_argument("--minutes", type=positive, default=60, help="of packet loss; default: %(default)s")
    options = parser.parse_args()
    report = Report("Gossip, simulated")
    clusters = {nodes: settled(nodes) for nodes in SIZES}
    measure_traffic(report, clusters)
    for sim in clusters.values():
        measure_detection(report, sim, options.repeats)
    measure_false_deaths(report, clusters[SIZES[-1]], options.minutes)
    return report.finish()


if __name__ == "__main__":
    sys.exit(main())
