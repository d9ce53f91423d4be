"""Runs the programs and models that take seats in a debate, each with a conversation of its own.

Start with `agent`, the base of every kind. `config` reads agents.toml.
"""

from pathlib import Path

from council_gateway.adapters.agents.agent import Agent
from council_gateway.adapters.agents.command import Command
from council_gateway.adapters.agents.config import AgentSpec, CommandSpec, EndpointSpec
from council_gateway.adapters.agents.endpoint import Endpoint
from council_gateway.adapters.agents.vendors import VENDORS

__all__ = ["Agent", "open_agent"]


def open_agent(name: str, spec: AgentSpec, folder: Path) -> Agent:
    """`folder` holds one seat's conversation in one debate, so that a later process can resume it."""
    if isinstance(spec, EndpointSpec):
        return Endpoint(name, spec, folder)
    if isinstance(spec, CommandSpec):
        return Command(name, spec, folder)
    return VENDORS[spec.kind](name, spec, folder)
