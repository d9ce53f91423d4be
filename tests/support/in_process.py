"""A node in the test's own process, on a real database. Its jobs do not run."""

import asyncio

from council_cluster.routing.router import Router
from council_node.app import catalog, open_node
from council_node.core.caller import OPERATOR, Introduction

# A session of this name is headless.
HEADLESS = "ci"


class Hub:
    def __init__(self, folder):
        self.folder, self.runner = folder, asyncio.Runner()
        self.run = self.runner.run
        self.node = self.run(open_node(folder, "solo"))

    def restart(self):
        self.run(self.node.close())
        self.node = self.run(open_node(self.folder, "solo"))

    def close(self):
        self.run(self.node.close())
        self.runner.close()

    def calling(self, name, session=None, caller=OPERATOR, /, **arguments):
        said = session and Introduction(id=session, name=session, headless=session == HEADLESS)
        tool, caller = catalog().find_tool(name), caller.model_copy(update={"introduction": said})
        return Router(self.node).call(tool, tool.arguments(**arguments), caller)

    def call(self, name, session=None, caller=OPERATOR, /, **arguments):
        return self.run(self.calling(name, session, caller, **arguments))
