"""The benchmark of every read finds its tools and pages by declaration, so a new one must work in it."""

import asyncio

import pytest

from benchmarks.scale.every_read import CorpusWorld, compare
from council_node.app import catalog


@pytest.mark.slow
def test_every_read_tool_and_page_answers_the_benchmark(nodes):
    node = nodes.start()
    world = CorpusWorld(node)
    reads = dict([*world.tool_calls(), *world.page_visits()])

    for request in reads.values():
        asyncio.run(compare([node, node], [request, request], seconds=0, repeats=1))

    reading_tools = {name for name, tool in catalog().tools.items() if not tool.writes}
    assert {*(f"{name}-1" for name in reading_tools), "/", "/sidebar", "/rooms/{room}"} <= reads.keys()
