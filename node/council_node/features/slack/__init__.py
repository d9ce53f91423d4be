"""What a room keeps of its Slack channel. The bridge itself is in the gateway, behind `port.py`.

The bridge runs at a room's owner, and its progress is stored with the room. A post is marked as in doubt before
it is sent, and looked for before it is sent again. Start with `traffic.py`.
"""
