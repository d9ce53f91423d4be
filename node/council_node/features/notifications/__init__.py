"""What a node keeps of its notifications, and the tool that tries them. The gateway sends them, behind `port.py`."""
