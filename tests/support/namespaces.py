"""A private LAN of network namespaces, for multicast, partitions and changing addresses.

It needs no root and has no link to this machine's networks. Nothing is named or mounted outside it, so it
vanishes with its processes, even if pytest is killed. Use the `lan` fixture:

    alder, birch = lan.node("alder"), lan.node("birch")
    start(alder, birch)
    with lan.partition([alder], [birch]):
        alder.wait_to_see(birch, state="dead")
    birch.host.move_to("192.0.2.99")

A host behind NAT can only dial out. Each router has a network of its own:

    laptop = lan.node("laptop", lan.router().host(), seeds="192.0.2.1")
    lan.router().take(laptop.host)

A node's `url` works from the test as usual. While the node is down, it hangs up rather than refuses.
"""

import itertools
import os
import shutil
import socket
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

from tests.support.requirements import missing

MESH_PORT = 3002
_NOWHERE = "192.0.2.254"
_RELAY = Path(__file__).with_name("relay.py")
_PATH = os.pathsep.join([os.environ.get("PATH", os.defpath), "/usr/sbin", "/sbin"])


def _program(name):
    return shutil.which(name, path=_PATH) or missing(f"{name} is not installed")


class Namespace:
    """Lives as long as the idle process that holds it."""

    def __init__(self, unshare, process_group):
        self._process_group = process_group
        self._processes = []
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        holder = self._spawn([*unshare, "/bin/sh", "-c", "echo; read _"], **pipes)
        if not holder.stdout.readline():
            missing(f"network namespaces cannot be made here: {holder.communicate()[1].decode().strip()}")
        self.pid = holder.pid
        # Put this before a command to run it inside.
        self.enter = [_program("nsenter"), f"--target={self.pid}", "--preserve-credentials"]
        self.enter += ["--user", "--net", "--mount", "--wd=."]

    def run(self, program, *argv, input=None):
        """Run a program inside, and return what it printed."""
        command = [*self.enter, _program(program), *argv]
        done = subprocess.run(command, input=input, capture_output=True, text=True, timeout=60)
        assert done.returncode == 0, f"{program} {argv} {input or ''} failed: {done.stderr}"
        return done.stdout

    def spawn(self, *command, **options):
        """Start a program inside. It ends with the namespace."""
        return self._spawn([*self.enter, *command], **options)

    def ip(self, *commands):
        self.run("ip", "-batch", "-", input="\n".join(commands) + "\n")

    def nft(self, *commands):
        self.run("nft", "-f", "-", input="\n".join(commands) + "\n")

    def expose(self, port):
        """Make a loopback port in here answer at the same loopback port outside."""
        with socket.create_server(("127.0.0.1", port)) as listener:
            descriptor = listener.fileno()
            self.spawn(sys.executable, "-I", "-S", _RELAY, str(descriptor), pass_fds=[descriptor])

    def close(self):
        for process in reversed(self._processes):
            with process:
                process.kill()

    def _spawn(self, command, **options):
        self._processes.append(subprocess.Popen(command, process_group=self._process_group, **options))
        return self._processes[-1]


class Isolated(Namespace):
    """A machine with loopback alone, for programs that must reach nothing."""

    def __init__(self, process_group):
        super().__init__([_program("unshare"), "--map-root-user", "--net", "--mount"], process_group)
        self.ip("link set dev lo up")


class Contained(Namespace):
    """Processes of its own on a machine, so that even a daemon among them ends with it."""

    def __init__(self, machine, process_group):
        unshare = [_program("unshare"), "--pid", "--fork", "--mount-proc", "--kill-child"]
        super().__init__([*machine.enter, *unshare], process_group)
        self.enter.append(f"--pid=/proc/{self.pid}/ns/pid_for_children")

    def close(self):
        for process in self._processes:
            process.kill()
        super().close()


class Host(Namespace):
    """A machine with one interface, `eth0`."""

    def __init__(self, switch, number, process_group):
        super().__init__([*switch.enter, _program("unshare"), "--net", "--mount"], process_group)
        self.mac = f"02:00:00:00:00:{number:02x}"
        self.addresses = ()
        self.port = f"port{number}"  # On the switch.
        switch.ip(
            f"link add name {self.port} type veth peer name eth0 address {self.mac} netns {self.pid}",
            f"link set dev {self.port} master lan up",
        )
        self.ip("link set dev lo up", "link set dev eth0 up")

    def move_to(self, *addresses):
        """Give up the present addresses and take these."""
        additions = [f"{it}/64 dev eth0 nodad" if ":" in it else f"{it}/24 dev eth0" for it in addresses]
        self.ip("address flush dev eth0 scope global", *(f"address add {it}" for it in additions))
        self.addresses = addresses
        if any(it.startswith("192.0.2.") for it in addresses):
            self.ip(
                f"neighbour replace {_NOWHERE} lladdr 02:00:00:00:00:fe dev eth0",
                f"route replace 10.0.0.0/16 via {_NOWHERE}",
            )

    def ignore(self, other):
        """Drop all that another host sends, at any address, until `heal`. The cut is one-way."""
        self.nft(
            "add table inet cut",
            "add chain inet cut incoming { type filter hook input priority 0; }",
            f"add rule inet cut incoming ether saddr {other.mac} drop",
        )

    def heal(self):
        self.nft("add table inet cut", "delete table inet cut")


class Router:
    """Real NAT between the LAN and a private network, 10.0.n.0/24 for the LAN's nth host.

    The LAN's hosts send packets for private networks to nowhere, so a call to one hangs, as on the internet.
    """

    def __init__(self, lan, switch, outside, number):
        self.outside = outside
        self._lan, self._switch = lan, switch
        self._network, self._bridge = f"10.0.{number}", f"home{number}"
        self._numbers = itertools.count(2)
        switch.ip(
            f"link add name {self._bridge} type bridge mcast_snooping 0",
            f"link add name inside{number} type veth peer name eth1 netns {outside.pid}",
            f"link set dev inside{number} master {self._bridge} up",
            f"link set dev {self._bridge} up",
        )
        outside.ip(f"address add {self._network}.1/24 dev eth1", "link set dev eth1 up")
        self._set("ipv4/ip_forward", 1)
        outside.nft(
            "add table ip nat",
            "add chain ip nat outward { type nat hook postrouting priority 100; }",
            "add rule ip nat outward oifname eth0 masquerade random",
            "add chain ip nat through { type filter hook forward priority 0; }",
            "add rule ip nat through iifname eth0 ct state != established drop",
            "add rule ip nat through ct state invalid drop",
            "add chain ip nat incoming { type filter hook input priority 0; policy drop; }",
        )
        # Or a packet from inside would bring a forgotten mapping back.
        self._set("netfilter/nf_conntrack_tcp_loose", 0)

    def host(self):
        return self.take(self._lan.host())

    def take(self, host):
        """Move a host onto this router's network."""
        self._switch.ip(f"link set dev {host.port} master {self._bridge}")
        host.move_to(f"{self._network}.{next(self._numbers)}")
        host.ip(f"route replace default via {self._network}.1")
        return host

    def forget_mappings(self):
        """Open connections go silent, and neither end is told. Linux forgets those of an address that goes."""
        self.outside.move_to(*self.outside.addresses)

    def _set(self, name, value):
        self.outside.run("sh", "-c", f"echo {value} > /proc/sys/net/{name}")


class Lan:
    """Hosts on one bridge. Unless told otherwise, the nth is 192.0.2.n."""

    def __init__(self, nodes, folder):
        self._nodes = nodes
        self._hosts = []
        self._names = folder / "hosts"
        self.set_names()
        unshare = [_program("unshare"), "--map-root-user", "--net", "--mount"]
        self._switch = Namespace(unshare, nodes.process_group)
        self._switch.ip("link add name lan type bridge mcast_snooping 0", "link set dev lan up")
        self._switch.run("mount", "--bind", str(self._names), "/etc/hosts")

    def host(self, *addresses):
        number = len(self._hosts) + 1
        host = Host(self._switch, number, self._nodes.process_group)
        self._hosts.append(host)
        host.move_to(*addresses or [f"192.0.2.{number}"])
        return host

    def router(self):
        outside = self.host()
        return Router(self, self._switch, outside, len(self._hosts))

    def node(self, name, host=None, **settings):
        """A node that is not started yet, on a new host by default. It has a cookie, and mDNS is on."""
        defaults = {
            "cookie": self._nodes.cookie,
            "mesh_addr": f":{MESH_PORT}",
            "advertise_addr": "",
            "no_discover": 0,
        }
        node = self._nodes.new(name, **defaults | settings)
        node.host = host or self.host()
        node.command = [*node.host.enter, *node.command]
        node.host.expose(node.http_port.number)
        return node

    def set_names(self, **addresses):
        """What host names resolve to on every host: `set_names(hub=["192.0.2.1"])`."""
        names = {"localhost": ["127.0.0.1"]} | addresses
        self._names.write_text("".join(f"{it} {name}\n" for name in names for it in names[name]))

    @contextmanager
    def partition(self, *sides):
        """Each side is a list of nodes, whose hosts hear nothing from those of the other sides."""
        pairs = [
            (a.host, b.host)
            for ours, theirs in itertools.permutations(sides, 2)
            for a in ours
            for b in theirs
        ]
        try:
            for host, other in pairs:
                host.ignore(other)
            yield
        finally:
            for host in {host for host, _ in pairs}:
                host.heal()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for namespace in *self._hosts, self._switch:
            namespace.close()
