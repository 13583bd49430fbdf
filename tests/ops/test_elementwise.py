"""Every elementwise function against NumPy, at ordinary, tiny, huge and special values."""

import itertools
import operator

import numpy as np
import pytest

import glab
from tests.oracle import DTYPES, LAYOUTS, check, narrowed, sample

UNARY = """abs acos acosh asin asinh atan atanh bitwise_invert ceil cos cosh exp expm1 floor
isfinite isinf isnan log log1p log2 log10 logical_not negative positive reciprocal round sign
signbit sin sinh sqrt square tan tanh trunc conj real imag"""
BINARY = """add atan2 bitwise_and bitwise_left_shift bitwise_or bitwise_right_shift bitwise_xor
copysign divide equal floor_divide greater greater_equal hypot less less_equal logaddexp logical_and
logical_or logical_xor maximum minimum multiply nextafter not_equal pow remainder subtract"""
NAMES = [(name, 1) for name in UNARY.split()] + [(name, 2) for name in BINARY.split()]
SPECIAL = [0, 1e-30, 1e-8, 0.1, 0.5, 1 - 2**-24, 1, 1 + 2**-23, 1.5, 2, 2.5, 3, 7, 17, 88.5, 89.2]
SPECIAL += [np.pi / 2, np.pi, 100, 1000, 2**24 - 1, 1e10, 1e30, 3e38, np.inf, np.nan]
INTEGERS = [0, 1, 2, 3, 7, 8, 31, 32, 33, 255, 2**24 + 1, 821892087, 2**31 - 1]
SMALLEST_NORMAL = 1.2e-38


def operands(dtype, arity):
    rng = np.random.default_rng(arity)
    if dtype.startswith("float"):
        edges = np.array(SPECIAL + [-v for v in SPECIAL])
        wide = rng.choice([-1, 1], (arity, 3000)) * 10 ** rng.uniform(-37, 38, (arity, 3000))
        near_one = 1 + rng.normal(size=(arity, 1000)) * 10 ** rng.uniform(-7, 0, (arity, 1000))
        rest = [
            wide,
            near_one,
            rng.uniform(-1, 1, (arity, 1000)),
            rng.uniform(-90, 90, (arity, 2000)),
        ]
    else:
        edges = np.array([*INTEGERS, *(-v for v in INTEGERS), -(2**31)])
        rest = [rng.integers(-(2**31), 2**31, (arity, 500)), rng.integers(-9, 9, (arity, 200))]
    table = np.hstack([np.array(list(itertools.product(edges, repeat=arity))).T, *rest])
    return list((table % 2 if dtype == "bool" else table).astype(dtype))


def compare(name, dtype, arity):
    with np.errstate(all="ignore"):
        arrays = operands(dtype, arity)
        if name == "pow" and dtype == "int32":
            arrays[1] = np.abs(arrays[1] // 2)
        try:
            expected = narrowed(getattr(np, name)(*arrays))
        except TypeError:
            with pytest.raises(TypeError, match=name):
                getattr(glab, name)(*arrays)
            return
        if name == "reciprocal" and expected.dtype.kind != "f":  # 1 // 0 is up to the CPU
            arrays, expected = [arrays[0][arrays[0] != 0]], expected[arrays[0] != 0]
        if name == "round" and dtype == "bool":
            expected = expected.astype(bool)
        exact = name in ("add", "subtract", "multiply", "remainder", "nextafter", "round", "floor")
        result = getattr(glab, name)(*arrays)
        # Subnormals may be flushed, and logaddexp cancels near 0 in NumPy's float32 as well.
        floor = {"logaddexp": 2e-7, "remainder": 1e-36}.get(name, SMALLEST_NORMAL)
        floor = max(floor, 1e-7) if expected.dtype == "float16" and not exact else floor
        check(result, expected, rtol=0 if exact else 1e-5, atol=floor, note=f"{name} of {dtype}")


@pytest.mark.parametrize(("name", "arity"), NAMES)
def test_float32_and_int32(name, arity):
    compare(name, "float32", arity)
    if name.startswith("bitwise") or "ii"[:arity] + "->" in " ".join(
        getattr(getattr(np, name), "types", ["i->"])
    ):
        compare(name, "int32", arity)


@pytest.mark.parametrize("dtype", ["float16", "uint8", "bool"])
def test_small_dtypes(dtype):
    names = "abs negative square sqrt sign round bitwise_invert add subtract multiply divide pow"
    names += " floor_divide remainder maximum less bitwise_left_shift logical_xor nextafter"
    for name in names.split():
        compare(name, dtype, dict(NAMES)[name])


def test_powers_near_the_edge_of_the_range():
    base = np.random.default_rng(0).uniform(0.6, 1.6, 4000).astype("float32")
    exponent = (np.random.default_rng(1).uniform(-86, 88, 4000) / np.log(base)).astype("float32")
    check(glab.pow(base, exponent), base.astype(float) ** exponent)


def test_angles_next_to_a_zero():
    angles = (np.arange(1, 4000) * 977 * np.pi / 2).astype("float32")
    for name in ("sin", "cos", "tan"):
        check(getattr(glab, name)(angles), getattr(np, name)(angles.astype(float)))


@pytest.mark.parametrize("source", DTYPES)
def test_casts(source):
    values = np.array(
        [0, 1, -1, 0.4, -1.7, 2.5, 255, 256, 2049, 2051, 65519, 65520, 3e-8, 2**24 + 1]
    )
    with np.errstate(all="ignore"):
        array = values.astype(source)
        for target in DTYPES:
            kept = array[np.isfinite(array)] if "int" in target else array
            check(glab.astype(kept, target), kept.astype(target), rtol=0, note=target)


def test_fusing_changes_no_special_value():
    def awkward(x, big):
        return x - x, x * 0.0, x / x, x != x, ~(x < 1), x**2, x**0.5, (x + big) - big

    x = np.array([np.inf, np.nan, 1.5, 0, -4], "float32")
    with np.errstate(all="ignore"):
        for result, expected in zip(glab.fuse(awkward)(x, 1e10), awkward(x, 1e10), strict=True):
            check(result, expected)


def test_arithmetic_behind_a_condition_is_not_reordered():
    def function(a, b, xp=glab):
        return xp.where(xp.isnan(a - a), 1.0, 0.0), xp.where((a + b) - b > 0, 1.0, 0.0)

    a, b = np.array([np.inf, 1], "float32"), np.array([1, 1e10], "float32")
    assert [t.tolist() for t in glab.fuse(function)(a, b)] == [[1, 0], [1, 0]]
    z = sample((200, 10))
    check(glab.fuse(lambda z: glab.argmax(glab.nn.sigmoid(z), axis=-1))(z), z.argmax(-1))
    check(
        glab.fuse(lambda z, k: glab.argmin(z * k + z * z, 1))(z, 1.3), (z * 1.3 + z * z).argmin(1)
    )


def test_a_zero_that_the_driver_could_prove():
    def awkward(x, i, xp=glab):
        zeros = xp.zeros_like(x)
        return x / 0, zeros / 0, x / (i - i), x * (i * 0), x % 0, x / (zeros + 0), x * (x > 2)

    x, i = np.array([np.inf, np.nan, 1.5, 0, -4], "float32"), sample((5,), "int32")
    with np.errstate(all="ignore"):
        for result, expected in zip(glab.fuse(awkward)(x, i), awkward(x, i, np), strict=True):
            check(result, expected)


def test_each_float16_step_is_rounded_when_fused():
    x = sample((500,), "float16")
    check(glab.fuse(lambda x: (x * x + 100) - 100)(glab.asarray(x)), (x * x + 100) - 100, rtol=0)


def test_integers_compare_exactly_with_floats_and_large_scalars():
    whole = np.array([2**24 + 1, 2**24, -(2**31), 2**31 - 1], "int32")
    close = whole.astype("float32")
    check(glab.asarray(whole) == close, whole == close)
    check(glab.asarray(close) > whole, close > whole)
    for limit in (2**31, -(2**31) - 1, 10**30):
        check(glab.asarray(whole) < limit, whole < limit)
    check(glab.asarray([1, 255], dtype="uint8") < 300, [True, True])


@pytest.mark.parametrize("name", ["lt", "le", "gt", "ge", "eq", "ne"])
def test_a_python_float_is_not_rounded_to_float32_beside_integers(name):
    compare, whole = getattr(operator, name), np.array([2**24 + 1, 3, -3, 2**31 - 1], "int32")
    t = glab.asarray(whole)
    for limit in (2.0**24 + 1, 3 + 1e-9, -3 - 1e-9, 3.0, 2.0**31 - 1, 1e300, -np.inf, np.nan):
        check(compare(t, limit), compare(whole, limit), note=str(limit))
        check(compare(np.float64(limit), t), compare(limit, whole), note=str(limit))


def test_a_scalar_half_power_is_a_square_root():
    x = np.array([-np.inf, -4, 0, 1e-30, 49, 3e38, np.inf, np.nan], "float32")
    with np.errstate(invalid="ignore"):
        for root in (lambda t: t**0.5, glab.fuse(lambda t: t**0.5)):
            check(root(glab.asarray(x)), x**0.5)


@pytest.mark.parametrize("layout", LAYOUTS, ids=str)
def test_padding_stays_zero_and_out_of_results(layout):
    x = sample((3, 3, 5)) + 3
    t = glab.asarray(x, layout=layout)
    check(1 / t, 1 / x)
    check(glab.min(t), x.min())


def test_where_and_clip():
    x, y = sample((3, 5)), sample((5,), "int32")
    x[0, 0] = np.nan
    check(glab.where(x > 0, glab.asarray(x), y), np.where(x > 0, x, y))
    check(glab.clip(glab.asarray(x), -1, y), np.clip(x, -1, y))
    check(glab.clip(y.astype("uint8"), -5, 300), y.astype("uint8"))


def test_reported_cases():
    t = glab.asarray
    assert (t(821892087) * 2).item() == 1643784174
    assert [(t(3) // 3).item(), (t(-7) // 2).item(), (t(-7) % 3).item()] == [1, -4, 2]
    assert glab.isnan(t([np.inf, 0.5, np.nan])).tolist() == [False, False, True]
    check(t([-1.5, -4, 0]) ** t([1, 1.5, 0]), [-1.5, np.nan, 1], rtol=0)
    assert glab.tanh(t(1000.0)).item() == 1
    assert np.isnan([glab.log(t(-1.0)).item(), glab.acos(t(3.0)).item()]).all()
    assert t(np.arange(120).reshape(2, 3, 2, 2, 5))[1, 2, 0, 1, 3].item() == 108
    assert t(np.arange(9).reshape(3, 3), layout="packed").reshape(9).tolist() == list(range(9))
    check(glab.pad(t(np.zeros((0, 4))), ((1, 1), (0, 0))), np.zeros((2, 4)))


def test_heavy_functions_inside_a_reductions_loop():
    x = sample((8, 40))

    def function(x, xp=glab):
        return xp.max(xp.sin(x) + xp.pow(abs(x), x) + xp.log1p(xp.exp(x)), axis=1)

    check(glab.fuse(function)(x), function(x, np))
