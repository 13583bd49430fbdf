import io
import struct
import zlib

import numpy as np
import pytest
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
    ],
    ids=["short", "short and deep", "html", "vast", "large", "signed"],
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
