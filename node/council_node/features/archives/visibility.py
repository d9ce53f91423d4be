"""Who may see an archive."""

from council_node.core.visibility import Condition, Sight


def _visible(sight: Sight, archive: str) -> str:
    """A limited key sees the archives of the rooms that it still sees."""
    if sight.caller.role == "anonymous":
        return "0"
    if sight.sees_whole_node:
        return "1"
    public = f"{archive}.visibility = 'public'"
    if not sight.caller.is_limited:
        return public
    return (
        f"EXISTS (SELECT 1 FROM rooms ar WHERE ar.uid = {archive}.source_uid AND {sight.granted('ar')} "
        f"AND ({public} OR ar.visibility = 'private'))"
    )


VISIBLE_ARCHIVES = Condition("archives", _visible)
