"""Every way into or out of a node. Each line may import only those below it:

cli            the `council` command
server         wires a process together
api            MCP, REST, the event stream, spools and the dashboard
adapters       outside systems: Slack, embedders and agent programs
http, render   who is calling; results as text
hub            checks a call, and hands it to the cluster's router
settings
client         the Python client, which imports nothing of the server
"""
