"""Comparing two lists of names, and finding the upgrade step for one that is gone."""

import re


def paths(offered):
    """Every name as a path, such as ("tools", "read_room", "result", "room", "id").

    The shapes' own names are not offered, so they are in no path.
    """
    shapes = offered.get("shapes", {})

    def walk(path, value, within=()):
        if isinstance(value, dict):
            for key, inner in value.items():
                if len(path) == 1:  # Deeper keys, such as "parameters", only group names.
                    yield (*path, key)
                yield from walk((*path, key), inner)
            return
        for place, word in enumerate(_words(value), 1):
            name, mark, rest = re.fullmatch(r"(council://.*|[^:=]+)([:=]?)(.*)", word).groups()
            yield (*path, str(place), name) if path[-1] == "positional" else (*path, name)
            for part in rest.split("|") if mark else ():
                if mark == "=":
                    yield (*path, name, part)
                elif part not in within:
                    yield from walk((*path, name), shapes[part], (*within, part))

    return {path for key, value in offered.items() if key != "shapes" for path in walk((key,), value)}


def _words(value):
    return value.split() if isinstance(value, str) else value


def breaks(before, now):
    """The names that are gone, and the parameters that have become required. Not what went with them."""
    before, now = paths(before), paths(now)

    def is_required(path):
        return path[0] == "tools" and path[2:3] == ("required",)

    gone = {path for path in before - now if not is_required(path)}
    gone |= {path for path in now - before if is_required(path) and path[:2] in before}
    return sorted(path for path in gone if not any(path[:length] in gone for length in range(len(path))))


def upgrade_steps(changelog):
    """What each item under an "Upgrade steps" heading has between backticks."""
    sections = re.findall(r"^#+ Upgrade steps\n(.*?)(?=^#|\Z)", changelog, re.MULTILINE | re.DOTALL)
    items = [item for section in sections for item in re.split(r"^- ", section, flags=re.MULTILINE)[1:]]
    return [" ".join(re.findall(r"`([^`]+)`", item)) for item in items]


def has_step(path, steps):
    """Whether one step has both the name and what it belonged to, such as its tool or command."""

    def names(step, name):
        return re.search(rf"(?<![\w-]){re.escape(name)}(?![\w-])", step)

    section, *owners, name = path
    if section == "names":
        owners = []
    return any(names(step, name) and (not owners or any(names(step, it) for it in owners)) for step in steps)
