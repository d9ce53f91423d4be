import os
from contextlib import ExitStack, closing

import pytest

from tests.clients.programs import Machine, Model, Program
from tests.support.namespaces import Contained, Isolated

MACHINE_WIDE_SETTINGS = ["/etc/claude-code", "/etc/codex", "/etc/gemini-cli", "/etc/opencode"]


@pytest.fixture
def machines(nodes, tmp_path):
    """Makes a `Machine` from its node's name and settings. They share a loopback, and reach nothing else."""
    with ExitStack() as stack:
        network = stack.enter_context(closing(Isolated(nodes.process_group)))
        for folder in filter(os.path.isdir, MACHINE_WIDE_SETTINGS):
            network.run("mount", "-t", "tmpfs", "empty", folder)
        model = Model(network, tmp_path)

        def machine(name="solo", **settings):
            node = nodes.new(name, **settings)
            node.command = [*network.enter, *node.command]
            network.expose(node.http_port.number)
            host = stack.enter_context(closing(Contained(network, nodes.process_group)))
            return Machine(node.start(), host, model)

        yield machine


@pytest.fixture
def connected(machines):
    """Makes a `Program` from a client's name."""
    machine = machines()
    return lambda name: Program(name, machine)
