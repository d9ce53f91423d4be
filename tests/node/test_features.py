import pkgutil

import grimp

from council_node import features
from council_node.app import FEATURES

PACKAGE = features.__name__


def test_every_folder_is_in_the_list():
    assert sorted(FEATURES) == [found.name for found in pkgutil.iter_modules(features.__path__)]


def test_a_feature_imports_only_those_before_it():
    graph = grimp.build_graph("council_node", cache_dir=None)
    layers = [f"{PACKAGE}.{name}" for name in reversed(FEATURES)]

    assert not graph.find_illegal_dependencies_for_layers(layers)
