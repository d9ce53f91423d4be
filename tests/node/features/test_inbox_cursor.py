from random import Random

import pytest

from council_node.base.errors import InvalidArgument
from council_node.features.inbox.cursor import decode, encode
from council_node.features.inbox.model import Receipt


@pytest.mark.parametrize("seed", range(20))
def test_a_cursor_comes_back_whole_or_not_at_all(seed):
    rng = Random(seed)
    receipts = [
        Receipt(
            room_uid=rng.randbytes(8).hex(),
            epoch=rng.randint(1, 300),
            followed_to=rng.choice([0, 127, 128, 2**40]),
            addressed=sorted(rng.sample(range(1, 10**6), rng.randrange(5))),
        )
        for _ in range(rng.randint(1, 5))
    ]
    cursor = encode("ada", receipts)

    assert decode("ada", cursor) == receipts
    for length in range(1, len(cursor)):
        with pytest.raises(InvalidArgument):
            decode("ada", cursor[:length])
