"""How to work in the hub, written for agents. Each guide is a Markdown file here, which `operations.py` serves."""
