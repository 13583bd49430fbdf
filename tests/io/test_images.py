import io
import struct
import zlib

import numpy as np
import pytest
import tifffile
from PIL import Image

import glab

RGBA = np.random.default_rng(0).integers(0, 256, (3, 5, 4), "u1")
DEEP = np.random.default_rng(1).integers(0, 65536, (3, 5, 4), "u2")


def encoded(image, format="PNG", **options):
    stream = io.BytesIO()
    image.save(stream, format, **options)
    return stream.getvalue()


def png(width, height, depth, colour_type, rows, **chunks):
    """A PNG written from its specification, since Pillow cannot write 16-bit colour."""
    parts = {
        "IHDR": struct.pack(">2I5B", width, height, depth, colour_type, 0, 0, 0),
        **chunks,
        "IDAT": zlib.compress(b"".join(b"\0" + row for row in rows)),
        "IEND": b"",
    }
    tagged = [name.encode() + body for name, body in parts.items()]
    return b"\x89PNG\r\n\x1a\n" + b"".join(
        struct.pack(">I", len(part) - 4) + part + struct.pack(">I", zlib.crc32(part))
        for part in tagged
    )


def deep_png(samples, **chunks):
    colour_type = {1: 0, 2: 4, 3: 2, 4: 6}[samples.shape[2]]
    return png(5, 3, 16, colour_type, [row.astype(">u2").tobytes() for row in samples], **chunks)


def check(tensor, expected):
    np.testing.assert_array_equal(tensor.numpy(), np.asarray(expected, "f4"), strict=True)


def test_the_top_row_comes_first():
    content = png(1, 2, 8, 2, [b"\xff\0\0", b"\0\0\xff"])
    check(glab.from_image(content), [[[1, 0, 0]], [[0, 0, 1]]])


@pytest.mark.parametrize("bands", [1, 2, 3, 4])
def test_eight_and_sixteen_bits_of_grey_colour_and_alpha(bands):
    image = Image.fromarray(RGBA[..., :bands].squeeze())
    for source in (image, encoded(image), io.BytesIO(encoded(image, "TIFF"))):
        check(glab.from_image(source), RGBA[..., :bands] / 255)
    check(glab.load(deep_png(DEEP[..., :bands])), DEEP[..., :bands] / 65535)


@pytest.mark.parametrize("format", ["TIFF", "PPM"])
def test_sixteen_bit_grey_in_other_formats(format):
    check(glab.load(encoded(Image.fromarray(DEEP[..., 0]), format)), DEEP[..., :1] / 65535)


@pytest.mark.parametrize("deflated", [False, True])
@pytest.mark.parametrize(("mark", "order"), [(b"II", "<"), (b"MM", ">")])
def test_a_sixteen_bit_colour_tiff(mark, order, deflated):
    strip = DEEP[..., :3].astype(f"{order}u2").tobytes()
    strip = zlib.compress(strip) if deflated else strip
    # Width, height, bits, compression, RGB, the strip's offset, samples, its rows and its bytes.
    tags = (256, 257, 258, 259, 262, 273, 277, 278, 279)
    values = (5, 3, 16, 8 if deflated else 1, 2, 128, 3, 3, len(strip))
    head = mark + struct.pack(f"{order}HIH", 42, 8, len(tags))
    for tag, value in zip(tags, values, strict=True):
        head += struct.pack(f"{order}HHIHH", tag, 3, 1, value, 0)
    check(glab.load(head.ljust(128, b"\0") + strip), DEEP[..., :3] / 65535)


def tiff(samples, **options):
    stream = io.BytesIO()
    tifffile.imwrite(stream, samples, **options)
    return stream.getvalue()


@pytest.mark.parametrize("byteorder", "<>")
@pytest.mark.parametrize("compression", [None, "deflate"])
@pytest.mark.parametrize("dtype", ["u2", "f2", "f4", "f8"])
def test_deep_tiffs_however_they_are_stored(dtype, compression, byteorder):
    samples = DEEP if dtype == "u2" else (DEEP / 64 - 100).astype(dtype)
    values = samples / (65535 if dtype == "u2" else 1)
    how = {"compression": compression, "byteorder": byteorder}
    colour, planes = {"photometric": "rgb", **how}, np.moveaxis(samples[..., :3], -1, 0)
    check(glab.load(tiff(samples[..., 0], **how)), values[..., :1])
    check(glab.load(tiff(planes, planarconfig="separate", **colour)), values[..., :3])
    check(glab.load(tiff(samples, extrasamples=["unassalpha"], **colour)), values)
    if dtype != "f8":
        check(
            glab.load(tiff(samples[..., :3], tile=(16, 16), bigtiff=True, **colour)),
            values[..., :3],
        )


@pytest.mark.parametrize(("samples", "most"), [(DEEP[..., 0], 65535), (RGBA[..., 0], 255)])
def test_a_tiff_in_which_zero_is_white(samples, most):
    content = tiff(samples, photometric="miniswhite")
    for source in (content, Image.open(io.BytesIO(content))):
        check(glab.from_image(source), (most - samples[..., None]) / most)


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("samples", [RGBA[..., 0], RGBA[..., :3], RGBA, DEEP[..., 0]])
def test_a_turned_tiff_is_upright_by_any_route(tmp_path, samples, orientation):
    s, path = np.atleast_3d(samples) / np.iinfo(samples.dtype).max, tmp_path / "turned.tif"
    flips = [s, s[:, ::-1], s[::-1, ::-1], s[::-1], s.swapaxes(0, 1)]
    upright = [*flips, np.rot90(s, -1), np.rot90(s, 2).swapaxes(0, 1), np.rot90(s)][orientation - 1]
    path.write_bytes(tiff(samples, extratags=[(274, "H", 1, orientation)]))
    check(glab.load(path), upright)
    for source in (path, io.BytesIO(path.read_bytes())):
        with Image.open(source) as image:
            check(glab.from_image(image), upright)
            check(glab.from_image(image), upright)


def exr(**planes):
    """An uncompressed OpenEXR file of half floats, written from its specification."""
    height, width = next(iter(planes.values())).shape
    names, box = sorted(planes), struct.pack("<4i", 0, 0, width - 1, height - 1)
    listed = b"".join(name.encode() + struct.pack("<xi4x2i", 1, 1, 1) for name in names)
    fields = {
        "channels\0chlist": listed + b"\0",
        "compression\0compression": b"\0",
        "dataWindow\0box2i": box,
        "displayWindow\0box2i": box,
        "lineOrder\0lineOrder": b"\0",
        "pixelAspectRatio\0float": struct.pack("<f", 1),
        "screenWindowCenter\0v2f": bytes(8),
        "screenWindowWidth\0float": struct.pack("<f", 1),
    }
    head = b"v/1\1\2\0\0\0"
    head += b"".join(k.encode() + struct.pack("<xi", len(v)) + v for k, v in fields.items()) + b"\0"
    rows = [b"".join(planes[n][y].astype("<f2").tobytes() for n in names) for y in range(height)]
    rows = [struct.pack("<2i", y, len(row)) + row for y, row in enumerate(rows)]
    offsets = len(head) + 8 * height + np.arange(height, dtype="<u8") * len(rows[0])
    return head + offsets.tobytes() + b"".join(rows)


BRIGHT = RGBA * 4.0
EXR = exr(Z=BRIGHT[..., 0] + 1, **dict(zip("RGBA", np.moveaxis(BRIGHT, -1, 0), strict=True)))
RADIANCE = b"#?RADIANCE\nFORMAT=32-bit_rle_rgbe\n\n-Y 2 +X 1\n\x80\x40\0\x84\0\0\x80\x80"


def test_high_dynamic_range():
    check(glab.load(EXR), BRIGHT)
    check(glab.load(exr(depth=BRIGHT[..., 0])), BRIGHT[..., :1])
    check(glab.load(RADIANCE), [[[8, 4, 0]], [[0, 0, 0.5]]])
    bottom_first = BRIGHT[::-1, :, :3].astype("<f4").tobytes()
    check(glab.load(b"PF\n5 3\n-1.0\n" + bottom_first), BRIGHT[..., :3])
    check(
        glab.load(b"P6\n5 3\n65535\n" + DEEP[..., :3].astype(">u2").tobytes()),
        DEEP[..., :3] / 65535,
    )


def test_channels_by_letter():
    check(glab.from_image(Image.fromarray(RGBA), "aB"), RGBA[..., [3, 2]] / 255)
    check(glab.from_image(Image.fromarray(RGBA[..., :2]), "RGBA"), RGBA[..., [0, 0, 0, 1]] / 255)
    check(glab.from_image(Image.new("L", (1, 1), 51), "GA"), [[[0.2, 1]]])
    for channels in ("", "RR", "RGBX"):
        with pytest.raises(ValueError, match="channel"):
            glab.from_image(Image.fromarray(RGBA), channels)


def test_palettes_and_transparent_colours():
    palette = {"PLTE": bytes([255, 0, 0, 0, 51, 255])}
    check(glab.load(png(2, 1, 8, 3, [b"\1\0"], **palette)), [[[0, 0.2, 1], [1, 0, 0]]])
    see_through = png(2, 1, 8, 3, [b"\1\0"], **palette, tRNS=b"\x33")
    check(glab.load(see_through), [[[0, 0.2, 1, 1], [1, 0, 0, 0.2]]])
    check(glab.load(png(2, 1, 8, 0, [b"\x33\xff"], tRNS=b"\0\x33")), [[[0.2, 0], [1, 1]]])
    check(glab.load(png(2, 1, 1, 0, [b"\x40"])), [[[0], [1]]])
    for bands in (1, 3):
        keyed = deep_png(DEEP[..., :bands], tRNS=DEEP[1, 2, :bands].astype(">u2").tobytes())
        assert np.argwhere(glab.from_image(keyed, "A").numpy() != 1).tolist() == [[1, 2, 0]]


def test_cmyk_and_floats():
    cyan = encoded(Image.new("CMYK", (8, 8), (255, 0, 0, 0)), "JPEG")
    np.testing.assert_allclose(glab.load(cyan).numpy()[0, 0], [0, 1, 1], atol=0.01)
    check(glab.load(encoded(Image.new("F", (1, 1), 2.5), "TIFF")), [[[2.5]]])


@pytest.mark.parametrize(
    ("orientation", "upright"),
    [(2, np.fliplr), (3, lambda a: np.rot90(a, 2)), (6, lambda a: np.rot90(a, -1)), (8, np.rot90)],
)
def test_exif_rotation(orientation, upright):
    exif = Image.Exif()
    exif[0x0112] = orientation
    for format in ("PNG", "TIFF"):
        content = encoded(Image.fromarray(RGBA), format, exif=exif)
        check(glab.load(content), upright(RGBA) / 255)
        check(glab.from_image(Image.open(io.BytesIO(content))), upright(RGBA) / 255)
    check(glab.load(deep_png(DEEP, eXIf=exif.tobytes()[6:])), upright(DEEP) / 65535)


@pytest.mark.parametrize("name", ["wrong.jpg", "SHOUT.PNG", "café 写真", "image.npy"])
def test_the_name_does_not_matter(tmp_path, name):
    (tmp_path / name).write_bytes(encoded(Image.fromarray(RGBA)))
    check(glab.load(tmp_path / name), RGBA / 255)
    check(glab.from_image(str(tmp_path / name)), RGBA / 255)


@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
@pytest.mark.parametrize(
    ("content", "error", "words"),
    [
        (encoded(Image.fromarray(RGBA))[:60], ValueError, "truncated"),
        (deep_png(DEEP)[:90], ValueError, "truncated"),
        (b"<html>", ValueError, "not an image"),
        (png(10**5, 10**5, 8, 6, []), MemoryError, "too large"),
        (png(12000, 12000, 8, 6, []), MemoryError, "2 GiB"),
        (encoded(Image.new("I", (1, 1), -5), "TIFF"), ValueError, "outside 16 bits"),
        (EXR[:-20], ValueError, "OpenEXR file is truncated"),
        (RADIANCE[:-3], ValueError, "Radiance file is truncated"),
        (tiff(DEEP[..., 0])[:-9], ValueError, "TIFF file is truncated"),
        (exr(U=BRIGHT[..., 0], V=BRIGHT[..., 1]), TypeError, "channels are U, V"),
        (tiff(BRIGHT[..., 0], tile=(16, 16)), TypeError, "tiled TIFF of 64 bits"),
    ],
    ids=[
        "short",
        "short and deep",
        "html",
        "vast",
        "large",
        "signed",
        "exr",
        "hdr",
        "tiff",
        "uv",
        "f8",
    ],
)
def test_errors_name_the_file_and_the_cause(tmp_path, content, error, words):
    (tmp_path / "bad.png").write_bytes(content)
    with pytest.raises(error, match=f"bad.png: .*{words}") as caught:
        glab.from_image(tmp_path / "bad.png")
    assert isinstance(caught.value, glab.GlabError)


@pytest.mark.parametrize("bands", [1, 2, 3, 4])
def test_saving(tmp_path, bands):
    pixels, path = RGBA[..., :bands], tmp_path / "é.PNG"
    for values in (glab.asarray(pixels), glab.asarray(pixels / 255), pixels.squeeze().tolist()):
        glab.save_image(values, path)
        with Image.open(path) as image:
            np.testing.assert_array_equal(image, pixels.squeeze())
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize(
    ("values", "name", "words"),
    [
        (RGBA, "old.jpg", "RGBA as JPEG; use .png"),
        ([[np.nan]], "old.jpg", "NaN"),
        ([[256]], "old.jpg", "256"),
        (np.zeros((2, 2, 5)), "old.jpg", r"\(2, 2, 5\)"),
        (np.zeros((0, 2)), "old.jpg", r"\(0, 2\)"),
        (RGBA, "new.tensor", "extension"),
        (RGBA, "absent/new.png", "no such file or folder"),
    ],
)
def test_a_failed_save_loses_nothing(tmp_path, values, name, words):
    (tmp_path / "old.jpg").write_bytes(b"precious")
    with pytest.raises(glab.GlabError, match=words):
        glab.save_image(glab.asarray(values), tmp_path / name)
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"precious"]
