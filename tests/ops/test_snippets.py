"""Programs in the style of NumPy tutorials, run with NumPy and with `import glab as np`."""

import numpy
import pytest

import glab

_rng = numpy.random.default_rng(0)
DATA = {
    "points": numpy.float32(
        _rng.normal(size=(90, 2)) + numpy.repeat([[0, 0], [5, 5], [0, 7]], 30, 0)
    ),
    "photo": _rng.integers(40, 180, (12, 16, 3), "uint8"),
    "signal": numpy.float32(_rng.normal(size=50)),
    "labels": numpy.int32(_rng.integers(0, 3, 90)),
}
# Each ends by setting `result`.
SNIPPETS = """
# k-means
centres = points[[0, 40, 80]]
for _ in range(2):
    nearest = np.argmin(np.linalg.norm(points[:, None] - centres, axis=2), axis=1)
    centres = np.array([points[nearest == k].mean(axis=0) for k in range(3)])
result = centres
# histogram equalisation
counts, edges = np.histogram(photo.flatten(), 256, [0, 256])
cdf = counts.cumsum()
result = np.interp(photo.flatten(), edges[:-1], 255 * cdf / cdf[-1]).reshape(photo.shape)
# attention
q = points[:8]
scores = np.einsum("id,jd->ij", q, q) / np.sqrt(q.shape[-1])
scores = np.where(np.tril(np.ones((8, 8))) == 1, scores, -np.inf)
weights = np.exp(scores - np.max(scores, axis=-1, keepdims=True))
result = np.dot(weights / weights.sum(axis=-1, keepdims=True), q)
# life
grid = (photo[..., 0] > 110).astype(int)
around = sum(np.roll(np.roll(grid, i, 0), j, 1) for i in (-1, 0, 1) for j in (-1, 0, 1)) - grid
result = (around == 3) | (grid.astype(bool) & (around == 2))
# mandelbrot
y, x = np.ogrid[-1:1:9j, -2:0.5:11j]
a = b = result = np.zeros((9, 11))
for _ in range(4):
    a, b = a * a - b * b + x, 2 * a * b + y
    result = result + (np.hypot(a, b) < 1.9)
# moving average
result = np.convolve(signal, np.ones(5) / 5, mode="valid")
# outliers
q1, q3 = np.percentile(signal, [25, 75])
result = signal[(signal < q1 - 0.5 * (q3 - q1)) | (signal > q3 + 0.5 * (q3 - q1))]
# nearest neighbours
distances = np.sum(np.square(points - np.array([2.0, 3.0])), axis=1)
result = np.bincount(labels[np.argsort(distances)[:7]]).argmax()
# one-hot
result = np.eye(3)[labels]
# confusion matrix
result = np.bincount(3 * labels + np.roll(labels, 1), minlength=9).reshape(3, 3)
# gradient descent
X, y, result = np.c_[np.ones(90), points[:, 0]], points[:, 1], np.zeros(2)
for _ in range(5):
    result -= 0.01 * X.T.dot(X.dot(result) - y) / len(y)
# cross entropy
logits = np.hstack([points, np.zeros((90, 1))])
log_p = logits - np.log(np.exp(logits).sum(1))[:, np.newaxis]
result = -np.mean(log_p[np.arange(len(labels)), labels])
# standard scores
result = np.round((points - np.mean(points, axis=0)) / np.std(points, axis=0, ddof=1), 1)
# edges
gy, gx = np.gradient(np.dot(photo[..., :3], [0.299, 0.587, 0.114]))
result = np.dstack([np.sqrt(gx**2 + gy**2), np.degrees(np.arctan2(gy, gx))])
# circular mask
h, w = photo.shape[:2]
yy, xx = np.mgrid[:h, :w]
result = photo * ((yy - h / 2) ** 2 + (xx - w / 2) ** 2 < 25)[..., None]
# median filter
padded = np.pad(photo[:, :, 1], 1, mode="edge")
result = np.median(np.stack([padded[i:, j:][:12, :16] for i in range(3) for j in range(3)]), axis=0)
# palette
result = np.unique(photo.reshape(-1, 3) // 128, axis=0)
# mode
values, counts = np.unique(labels, return_counts=True)
result = values[np.argmax(counts)]
# zero crossings
result = np.where(np.diff(np.sign(signal)))[0]
# rotation
angle = np.radians(30)
result = points @ np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]]).T
# normals
corners = np.column_stack((points, labels)).reshape(-1, 3, 3)
normals = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
result = normals / np.linalg.norm(normals, axis=-1, keepdims=True)
# filling gaps
gappy = np.where(signal > 1, np.nan, signal)
result = np.where(np.isnan(gappy), np.nanmean(gappy), gappy) + np.nan_to_num(gappy)
# power iteration
matrix, result = np.cov(points.T), np.ones(2)
for _ in range(5):
    result = matrix @ result / np.linalg.norm(matrix @ result)
# checkerboard
result = np.kron(np.indices((4, 4)).sum(axis=0) % 2, np.ones((2, 2)))
# group means
result = np.bincount(labels, weights=points[:, 0]) / np.bincount(labels)
# bounding box
rows, columns = np.nonzero(photo[..., 2] > 175)
result = photo[rows.min() : rows.max() + 1, columns.min() : columns.max() + 1]
# collage
left, right = np.split(photo[:8], 2, axis=1)
result = np.vstack([np.hstack([np.rot90(left), np.fliplr(right)]), np.flipud(photo)])
# grades
result = np.array([10, 20, 30, 40])[np.digitize(signal, np.linspace(-1, 1, 3))]
# drawdown
prices = 100 * np.cumprod(1 + signal / 50)
result = np.max(1 - prices / np.maximum.accumulate(prices))
# heat
u = np.exp(-np.linspace(-3, 3, 20) ** 2)
for _ in range(3):
    u = np.concatenate(([0], u[1:-1] + 0.2 * np.diff(u, 2), [0]))
result = np.trapezoid(u, dx=0.3)
# pi by chance
darts = np.random.default_rng(1).uniform(-1, 1, size=(200_000, 2))
result = np.floor(10 * 4 * np.mean(np.sum(darts**2, axis=1) <= 1))
# dice
np.random.seed(0)
result = np.bincount(np.random.randint(1, 7, (20_000, 2)).sum(axis=1)).argmax()
# peak
result = np.array(np.unravel_index(np.argmax(photo), photo.shape))
# pairwise differences
result = np.abs(np.subtract.outer(signal[:5], signal[5:9])).min(axis=0)
"""
PROGRAMS = dict(part.split("\n", 1) for part in SNIPPETS.split("\n# ")[1:])


def run(program, np):
    names = {"np": np, **{name: np.array(values) for name, values in DATA.items()}}
    exec(program, names)
    return names["result"]


@pytest.mark.parametrize("name", PROGRAMS)
def test_a_tutorial_runs_on_the_gpu(name):
    with glab.no_readback(allow=1):
        result = run(PROGRAMS[name], glab)
    assert isinstance(result, glab.Tensor)
    expected = numpy.asarray(run(PROGRAMS[name], numpy), float)
    numpy.testing.assert_allclose(result.numpy().astype(float), expected, 1e-4, 1e-4, strict=True)
