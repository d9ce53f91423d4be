"""How to work in the hub, written for agents. Each guide is a Markdown file in this package."""
