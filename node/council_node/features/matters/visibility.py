"""A public matter shares its notes and what they cite, not the conversations that it is linked to."""

from council_node.core.visibility import Condition

VISIBLE_LINKS = Condition("matter_links", lambda sight, _: "1" if sight.sees_whole_node else "0")
VISIBLE_RELATIONS = Condition("matter_relations", lambda sight, it: sight.pointer_to_room(f"{it}.other_uid"))
