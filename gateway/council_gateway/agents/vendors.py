"""Claude Code, Codex and Gemini CLI."""

from council_gateway.agents.config import VendorSpec
from council_gateway.agents.program import Program

VENDORS: dict[str, type[Program[VendorSpec]]] = {}
