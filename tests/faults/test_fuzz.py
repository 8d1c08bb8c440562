import random

import pytest

from .fuzz import TARGETS


@pytest.mark.parametrize("target", TARGETS)
def test_each_parser_keeps_its_properties_on_spliced_examples(target):
    chance, seeds = random.Random(7), [seed.encode() for seed in TARGETS[target]()]
    assert len(seeds) > 2
    for _ in range(500):
        left, right = chance.choices(seeds, k=2)
        target(left[: chance.randint(0, len(left))] + right[chance.randint(0, len(right)) :])
