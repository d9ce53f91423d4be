"""The protocol's numbers, in seconds, and what each one costs."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Timing:
    # How often the driver calls `tick` unless all is calm. Every deadline is late by up to this much.
    tick: float = 0.1
    # A longer gap between ticks means that we were stopped, so the silence was our own.
    pause: float = 0.5
    # One neighbour is probed this often while a member is suspected, so that others soon confirm it.
    probe_interval: float = 0.5
    # The same while nobody is suspected. A crash may go unseen for three of these, which with two
    # `ack_timeout`s and `min_suspicion` makes the 8 s in which it is to be declared.
    idle_probe_interval: float = 1.0
    # The wait for a direct answer, and again for an indirect one. Shorter suspects slow links.
    ack_timeout: float = 0.5
    # Members asked to probe for us. More survive more packet loss.
    helpers: int = 3
    # Pings sent again while they try. A false suspicion costs every member some gossip, so with fewer,
    # traffic on a lossy network grows with the cluster.
    retries: int = 2
    # A suspect's time to object, once enough members accuse it. Shorter declares busy nodes dead.
    min_suspicion: float = 4.0
    # The same with a lone accuser, who may be the one at fault.
    max_suspicion: float = 24.0
    # Further accusers that bring the time down to its minimum.
    confirmations: int = 2
    # While there is news, it goes to `gossip_fanout` members this often.
    gossip_interval: float = 0.2
    gossip_fanout: int = 3
    # That pace lasts for this many packets, which is enough for a crash. News that never ends gets only
    # `gossip_rate` packets a second besides the probes, or a busy cluster would gossip itself into overload.
    gossip_burst: int = 36
    gossip_rate: float = 1.0
    # Full views are traded with one member this often, to repair what gossip missed.
    sync_interval: float = 30.0
    # One dead or departed member is tried this often, however many there are.
    redial_interval: float = 1.0
