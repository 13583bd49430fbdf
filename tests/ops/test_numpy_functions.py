"""NumPy's functions beyond the Array API's core: one expression, run by glab and by NumPy."""

import numpy as np
import pytest

import glab
from tests.oracle import LAYOUTS, check, sample

N, INF = np.nan, np.inf
VALUES = {
    "s": sample(()),
    "v": sample((7,)),
    "w": sample((3,), seed=1),
    "m": sample((5, 7)),
    "n": sample((7, 3)),
    "x": sample((2, 3, 5, 3)),
    "e": sample((0, 4)),
    "h": sample((4, 6), "float16"),
    "i": sample((5, 7), "int32"),
    "u": sample((5, 70), "uint8"),
    "b": sample((5, 7), "bool"),
    "k": np.array([4, 0, 4, 2], "int32"),
    "odd": np.array([[1, N, -INF, 0.0], [N, N, N, N], [INF, -0.0, 1, N]], "float32"),
}
FUSIBLE = """
xp.exp2(i[0] // 2); xp.exp2(odd); xp.exp2(h); xp.cbrt(i); xp.cbrt(odd); xp.deg2rad(i); xp.degrees(m)
xp.fmax(odd, odd[2]); xp.fmin(odd, 0.5); xp.fmod(i, -7); xp.fmod(m, 0.3); xp.heaviside(odd, 0.5)
xp.logaddexp2(m, v); xp.sinc(v); xp.isposinf(odd); xp.isneginf(odd); xp.float_power(k, -1.5)
xp.nan_to_num(odd); xp.nan_to_num(odd, nan=7, neginf=-9); xp.isclose(m, m + 1e-5); xp.rint(i)
xp.isclose(odd, odd, equal_nan=True); xp.allclose(odd, odd); xp.array_equal(i, i * 1.0)
xp.isclose(i + 2**30, 2**30, rtol=0); xp.select([m > 1, m > 0], [i, m], -1); xp.divmod(i, 7)
xp.round(m, 2); xp.around(m * 99, -1); xp.round(i * 5, -1); odd.round(3)
xp.clip(m, a_min=0, a_max=1); xp.rot90(m); xp.rot90(x, -1, (3, 1)); xp.rot90(m, 6); xp.flipud(x)
xp.fliplr(m); xp.transpose(x); x.swapaxes(0, -2); xp.split(m, [2, -1, 9], axis=1)
xp.array_split(v, 3); xp.hsplit(h, 2); xp.vstack([v, m]); xp.hstack([v, s, k]); xp.hstack([m, i])
xp.dstack([m, b]); xp.column_stack([v, n]); xp.atleast_3d(v, s, m); xp.append(m, v)
xp.delete(m, [1, -1], 1); xp.concatenate([v, w]); xp.copy(m); xp.diagonal(x, 1, 3, 1)
m.diagonal(-2); xp.diagonal(m, 9); xp.diag(v, -2); xp.diag(k, 1); xp.diag(m); xp.mgrid[1:4, 0:1:3j]
xp.ogrid[:3, 5:0:-2]; xp.indices((2, 3)); xp.r_[v, 1:3, 0.5]; xp.c_[v, n]; xp.logspace(-1, 2, 5)
xp.geomspace(-3, -700, 6); xp.tri(3, 4, 1); m[xp.ix_(k, [0, 6])]
xp.unravel_index(i.argmax(), (5, 7)); xp.meshgrid(v, w, sparse=True); xp.array([v, v], ndmin=3)
xp.einsum('ij,jk', m, n); xp.einsum('ij->ji', b); xp.einsum('...i->...', x); xp.einsum('aibi', x)
xp.einsum('i,ij,jk,k->', m[:, 0], m, n, w); xp.einsum('...j,kj->k...', x, n); xp.einsum('Ba', i)
xp.einsum('ij,ij->i', m, i[:, :1]); xp.einsum('...ii->...i', x[:, :, :3]); xp.einsum('ij->', u)
xp.dot(x, n.T); m.dot(v); xp.dot(s, m); xp.inner(x, n); xp.vdot(m, i); xp.outer(n, k); xp.kron(n, k)
xp.trace(u); xp.trace(x, 1, 1, 2); xp.cross(n, w); xp.cross(n.T, n.T[::-1], axis=0)
xp.convolve(v, w); xp.convolve(k, v, 'same'); xp.convolve(i.ravel(), u[0], 'valid')
xp.correlate(v, k, 'same'); xp.correlate(k, v, 'same'); xp.correlate(w, v, 'full')
xp.linalg.norm(x); xp.linalg.norm(i, axis=0); xp.linalg.norm(v, 3); xp.linalg.norm(m, 1)
xp.linalg.norm(x, -INF, (3, 1), True); xp.linalg.norm(k, 0); xp.linalg.vector_norm(x, ord=INF)
xp.linalg.matrix_norm(x); xp.linalg.matrix_power(i[:, :5] % 3, 5); xp.linalg.trace(x, offset=1)
xp.gradient(m); xp.gradient(i, 0.5, axis=1, edge_order=2); xp.gradient(v, xp.cumsum(v * v + 1))
xp.gradient(m, xp.cumsum(v * v + 1), axis=1, edge_order=2); xp.gradient(w[:2]); xp.polyval(k, m)
xp.interp(m, [-1, 0, 1.5], w); xp.interp(odd, [0, 1], [3, 5], -7, 9)
xp.interp(i, k[1:], w, period=5); xp.trapezoid(m, v); xp.trapezoid(i, dx=2, axis=0)
xp.average(m, 1, v + 3, True); xp.ptp(u, 1); xp.cov(m); xp.cov(n, rowvar=False, bias=True)
xp.cov(v); xp.corrcoef(v, m); xp.std(m, 0, ddof=1); xp.cumsum(u); m.cumprod(1); xp.nansum(odd, 0)
xp.nanprod(odd, 1); xp.nancumsum(odd[0, :2]); xp.nanmax(odd, 1); xp.nanmin(odd, 1, keepdims=True)
xp.nanargmax(odd, 0); xp.nanargmin(i); xp.nanmean(odd, 1); xp.nanvar(xp.where(b, m, N), 1, ddof=1)
xp.nanstd(odd, 0); xp.nanstd(i); xp.nanmedian(odd, 1); xp.nanmedian(xp.where(b, m, N))
xp.nanpercentile(xp.where(b, m, N), [10, 75], 0); xp.sort(odd); xp.sort(odd, None); xp.sort(x, 1)
xp.sort(u); xp.sort(b, 0); xp.sort(h, None); xp.sort(e); xp.argsort(odd, None, kind='stable')
xp.argsort(u // 64, stable=True); xp.lexsort([i % 3, b]); xp.searchsorted(xp.sort(odd, None), odd)
xp.searchsorted([0, 2, 2, 4], k, 'right'); xp.isin(i, u); xp.searchsorted(e.ravel(), v)
xp.searchsorted(v, s, sorter=v.argsort()); xp.digitize(m, [1, 0, -1], True); xp.median(odd, 0)
xp.median(odd[2, :3]); xp.median(x, (0, 2), keepdims=True); xp.median(u, 1); xp.median(h)
xp.median(e, 0); xp.median(i); xp.quantile(m, [[0, 0.3], [0.9, 1]], 1); xp.percentile(u, 37.5)
xp.percentile(i, range(0, 101, 10), method='nearest'); xp.quantile(m, abs(w) / 2, method='higher')
xp.quantile(x, 0.4, (1, 2), method='midpoint', keepdims=True)
xp.quantile(odd, 0.5, 0, method='lower'); xp.bincount(k, minlength=6); xp.bincount(k, v[:4], 5)
xp.bincount(u[0], minlength=256); xp.histogram(m); xp.histogram(i, 7)
xp.histogram(u, 256, (0, 256)); xp.histogram(u); xp.histogram(s, 2); xp.histogram(odd, 3, (-1, 1))
xp.histogram(i, [-50, 0.5, 0.7, 99]); xp.histogram(m, xp.sort(v))
xp.histogram(m, 4, weights=i, density=True); xp.histogram(e, 2); xp.histogram(k + 2**30, 4)[0]
m[[True, False, True, False, True]]; m[:, np.arange(7) > 4]; xp.fromfunction(xp.add, (2, 3))
xp.minimum.accumulate(u, 1); xp.logical_or.accumulate(i > 150); xp.add.reduce(x)
xp.less.outer(k, n)
"""
SHAPED_BY_DATA = """
xp.nonzero(b); xp.where(v > 9); xp.argwhere(x > 1); xp.flatnonzero(odd); xp.nonzero(e)
xp.argwhere(s); m[b]; m[m > 9]; x[x[..., 0] > 0]; m[:, v > 0]; x[..., w > 0, :, 1]; m[k[:1], b[0]]
m[True]; s[s > 9]; xp.unique(odd); xp.unique(i % 9, True, True, True); xp.unique(e)
xp.unique(b, return_counts=True); xp.unique(i[:, :2] % 2, True, True, True, axis=0)
xp.unique(b[:2], axis=1); xp.unique_inverse(s); xp.unique_all(odd); xp.unique_counts(u)
xp.bincount(u[0]); xp.bincount(abs(i[0]) * 50, v)
"""


def cases(table):
    return [case.strip() for line in table.strip().split("\n") for case in line.split(";")]


def compare(result, expected, **tolerances):
    if isinstance(expected, tuple | list):
        assert isinstance(result, tuple | list)
        for part, wanted in zip(result, expected, strict=True):
            check(part, wanted, **tolerances)
    else:
        check(result, expected, **tolerances)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize(
    ("number", "case"), list(enumerate(cases(FUSIBLE) + cases(SHAPED_BY_DATA)))
)
def test_function_against_numpy(number, case):
    code = compile(case, "case", "eval")
    names = [name for name in VALUES if name in code.co_names]
    tensors = [
        glab.asarray(VALUES[n], layout=LAYOUTS[(number + k) % 5]) for k, n in enumerate(names)
    ]

    def run(*values, xp=glab):
        return eval(
            code, {"xp": xp, "np": np, "N": N, "INF": INF, **dict(zip(names, values, strict=True))}
        )

    function = glab.fuse(run) if number % 2 and case in cases(FUSIBLE) else run
    with glab.no_readback(allow=1):
        result = function(*tensors)
    compare(result, run(*map(VALUES.get, names), xp=np), rtol=2e-5, atol=2e-5)
