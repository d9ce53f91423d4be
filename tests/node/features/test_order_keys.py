import random

import pytest

from council_node.features.notebooks.order import between


@pytest.mark.parametrize("seed", range(10))
def test_there_is_always_room_between_two_keys(seed):
    random.seed(seed)
    keys = []
    for _ in range(600):
        at = random.choice([0, min(1, len(keys)), max(0, len(keys) - 1), random.randint(0, len(keys))])
        keys.insert(at, between(keys[at - 1] if at else [], keys[at] if at < len(keys) else []))

    assert keys == sorted(keys)
    assert len(set(map(tuple, keys))) == len(keys)
    assert max(map(len, keys)) < 30
