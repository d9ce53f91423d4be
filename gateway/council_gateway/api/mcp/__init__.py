"""The Model Context Protocol, on the official SDK: JSON replies and no sessions.

Start at `endpoint`. The SDK's transport costs more than most tools do, so `plain` answers an ordinary
`tools/call` in front of it. All else goes to the SDK, whose handlers are in `server`.
"""
