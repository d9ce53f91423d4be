"""Take one turn with a built-in agent, and print its answer. Usage: turn.py NAME FOLDER PROMPT."""

import asyncio
import sys
from pathlib import Path

from council_gateway.adapters.agents import open_agent
from council_gateway.adapters.agents.config import load_agents

if __name__ == "__main__":
    name, folder, prompt = sys.argv[1], Path(sys.argv[2]), sys.argv[3]
    print(asyncio.run(open_agent(name, load_agents(folder)[name], folder).answer(prompt, 90)))
