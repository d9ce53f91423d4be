"""Order keys: there is always room between two, so placing one entry rewrites no other.

Keys are lists of integers, compared as lists. They are partly random, so that entries which two nodes put
in the same place at the same time can still be told apart and have others put between them.
"""

import random

STEP = 2**32


def between(low: list[int], high: list[int]) -> list[int]:
    """A key after `low` and before `high`. An empty one is no bound."""
    if not low or not high:
        step = random.randrange(STEP // 2, STEP)
        return [high[0] - step] if high else [low[0] + step] if low else [step]
    gap = high[0] - low[0]
    if gap > 2:
        return [low[0] + random.randint(gap // 3, 2 * gap // 3)]
    return [low[0], *between(low[1:], [] if gap else high[1:])]
