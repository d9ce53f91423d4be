"""Agents' past conversations are as private as a private room, and no key is granted one alone."""

from council_node.core.visibility import Condition

VISIBLE_CONVERSATIONS = Condition("conversations", lambda sight, _: "1" if sight.sees_whole_node else "0")
