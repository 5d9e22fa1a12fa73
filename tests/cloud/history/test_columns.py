import random
import struct

import numpy as np
import orjson
import pytest

from rotorwatch_cloud.history.columns import Columns, encode

ODD = [
    0.0,
    -0.0,
    5e-324,
    1e308,
    -1e308,
    0.1 + 0.2,
    1e15,
    2.0**53,
    1,
    True,
    False,
    None,
    "",
    "1.5",
    "é\0",
    {},
    [],
]
ODD += [2**63 - 1, -(2**63), 2**63, 0]


def anything(chance, depth=0):
    match chance.randrange(7 if depth < 3 else 5):
        case 0:
            return chance.choice(ODD)
        case 1:
            return float(f"{chance.lognormvariate(0, 6) * chance.choice((1, -1)):.{chance.randint(1, 17)}g}")
        case 2:
            return chance.randint(-(10 ** chance.randint(0, 18)), 10**18)
        case 3:
            return struct.unpack("<d", chance.randbytes(7) + b"\x41")[0]
        case 4:
            return round(chance.gauss(20, 1), 2)
        case 5:
            return [anything(chance, depth + 1) for _ in range(chance.randrange(3))]
    return {key: anything(chance, depth + 1) for key in chance.sample("abc", chance.randrange(3))}


@pytest.mark.parametrize("seed", range(20))
def test_any_rows_of_any_json_come_back_to_the_bit(seed):
    chance = random.Random(seed)
    values = [anything(chance) for _ in range(chance.choice((1, 5, 400)))]
    columns = Columns(encode({"values": values, "odd": ODD, "none": []}))
    rows = chance.choices(range(len(values)), k=9)
    assert orjson.dumps(columns.take("values")) == orjson.dumps(values)
    assert orjson.dumps(columns.take("values", np.array(rows))) == orjson.dumps([values[i] for i in rows])
    assert orjson.dumps(columns.take("odd")) == orjson.dumps(ODD) and columns.take("none") == []


def test_four_digits_take_under_three_bytes_however_often_they_are_repeated():
    chance = random.Random(0)
    levels = [float(f"{chance.gauss(10, 1):.4g}") for _ in range(5000)]
    assert len(encode({"level": levels, "detail": [{"value": level} for level in levels]})) < 3 * 5000
