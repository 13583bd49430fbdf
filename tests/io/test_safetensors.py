import json
import struct

import numpy as np
import pytest
from safetensors.numpy import save

import glab
from tests.oracle import check, counting


def written(dtype, shape, data, length=0):
    header = json.dumps({"w": {"dtype": dtype, "shape": shape, "data_offsets": [0, len(data)]}})
    return struct.pack("<Q", len(header.ljust(length))) + header.ljust(length).encode() + data


def test_every_dtype_loads_narrowed():
    arrays = {
        code: counting(2, 3).astype(code)
        for code in ["?", "u1", "i1", "u2", "i4", "i8", "f2", "f4", "f8"]
    }
    arrays |= {"scalar": np.array(2.5, "f4"), "empty": np.zeros((0, 3), "f4")}
    loaded = glab.load(save(arrays, metadata={"format": "pt"}))
    assert set(loaded) == set(arrays)
    for name, array in arrays.items():
        check(loaded[name], array, rtol=0)


@pytest.mark.parametrize("length", [0, ord("{"), 0x0280, 0x4B50])  # as JSON, a pickle, a zip begin
def test_bfloat16_whatever_the_header_looks_like(length):
    assert glab.load(written("BF16", [2], b"\xc0\x3f\x00\xc2", length))["w"].tolist() == [1.5, -32]


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (written("F32", [1], bytes(4))[:-1], "truncated"),
        (written("F32", [10**9], bytes(4)), "damaged"),
        (written("F8_E4M3", [1], bytes(1)), "w: .*F8_E4M3"),
        (save({"w": np.array([2**40])}), "w: .*does not fit"),
    ],
)
def test_errors_name_the_cause(content, words):
    with pytest.raises(glab.GlabError, match=words):
        glab.load(content)
