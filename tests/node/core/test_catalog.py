import ast
from pathlib import Path

import council_node
from council_node.app import catalog


def declared_in_source():
    for path in Path(council_node.__file__).parent.rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text())):
            for decorator in getattr(node, "decorator_list", ()):
                if isinstance(decorator, ast.Call) and ast.unparse(decorator.func) in ("step", "tool"):
                    yield node.name


def test_every_declared_operation_is_in_the_catalog():
    assert sorted(declared_in_source()) == list(catalog().operations)


def test_only_the_local_steps_are_kept_from_peers():
    assert catalog().operations.keys() - catalog().for_peers.keys() == {
        "expire_question",
        "give_up_id",
        "make_imported_room",
    }
