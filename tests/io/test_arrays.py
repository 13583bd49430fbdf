import io
import os
import pickle
import zipfile

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.lib import format as npy

import glab
from glab.io import files

VALUES = np.arange(24).reshape(2, 3, 4)


def saved(array, **options):
    stream = io.BytesIO()
    npy.write_array(stream, np.asanyarray(array), **options)
    return stream.getvalue()


def header(shape):
    stream = io.BytesIO()
    npy.write_array_header_1_0(stream, {"descr": "<f4", "fortran_order": False, "shape": shape})
    return stream.getvalue()


def zipped(members):
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return stream.getvalue()


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize(
    ("stored", "kept"),
    [
        ("<f4", "f4"),
        (">f4", "f4"),
        (">f8", "f4"),
        (">f2", "f2"),
        (">i2", "i4"),
        ("<i8", "i4"),
        ("u1", "u1"),
        ("?", "?"),
    ],
)
def test_any_byte_order_and_memory_order(tmp_path, stored, kept, order):
    path = tmp_path / "données 重み.DAT"
    path.write_bytes(saved(VALUES.astype(stored, order)))
    np.testing.assert_array_equal(glab.load(path).numpy(), VALUES.astype(kept), strict=True)


@pytest.mark.parametrize("version", [(1, 0), (2, 0), (3, 0)])
def test_each_version_from_bytes_and_open_files(version):
    content = saved(VALUES, version=version)
    assert glab.load(content).tolist() == glab.load(io.BytesIO(content)).tolist() == VALUES.tolist()


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
def test_an_archive(tmp_path, save, ctx):
    arrays = {"layer/kernel": VALUES.T.astype(">i4"), "step": np.array(7), "none": np.ones((0, 2))}
    save(tmp_path / "a.npz", **arrays)
    loaded = glab.load(str(tmp_path / "a.npz"), device=glab.Device(ctx))
    assert list(loaded) == list(arrays)
    assert loaded["step"].device is glab.Device(ctx)
    for name, array in arrays.items():
        np.testing.assert_array_equal(loaded[name].numpy(), array)


def test_an_archive_made_by_the_finder():
    content = zipped({"d/": b"", "d/a.npy": saved([1]), "__MACOSX/d/._a.npy": b"\0\5"})
    assert list(glab.load(content)) == ["d/a"]


class Trap:
    def __reduce__(self):
        return pytest.fail, ("it was unpickled",)


BAD_FILES = {
    "pickled array": (saved([Trap()]), ValueError, "pickled"),
    "pickled member": (zipped({"a.npy": saved([Trap()])}), ValueError, "a.npy: .*pickled"),
    "pickle": (pickle.dumps(Trap()), ValueError, "pickled"),
    "short": (saved(VALUES)[:-1], ValueError, "truncated.*192 bytes.*191"),
    "long": (saved(VALUES) * 2, ValueError, "longer"),
    "short header": (saved(VALUES)[:40], ValueError, "truncated"),
    "short archive": (zipped({"a.npy": saved(VALUES)})[:-30], ValueError, "truncated"),
    "empty": (b"", ValueError, "empty"),
    "text": (b"1,2,3", ValueError, "not a .npy"),
    "json": (b'\xef\xbb\xbf{"a": 1}', ValueError, "load_tfjs_weights"),
    "other zip": (zipped({"notes.txt": b"hello"}), ValueError, "notes.txt: it is not a NumPy"),
    "same name": (zipped({"a": saved(1), "a.npy": saved(2)}), ValueError, "two arrays"),
    "claims much": (header((10**4, 10**4)), ValueError, "truncated"),
    "claims too much": (header((10**6, 10**6)), MemoryError, "limit"),
    "member too large": (zipped({"a.npy": header((2**29,))}), MemoryError, "a.npy.*limit"),
    "negative": (header((-1, -1)) + bytes(4), ValueError, "negative"),
    "complex": (saved([1j]), TypeError, "complex"),
    "strings": (zipped({"labels.npy": saved(["cat"])}), TypeError, "labels.npy"),
    "wide integer": (saved([2**40]), OverflowError, "int32"),
}


@pytest.mark.parametrize("fault", BAD_FILES)
def test_errors_name_the_file_and_the_cause(tmp_path, fault):
    content, error, words = BAD_FILES[fault]
    (tmp_path / "bad.npy").write_bytes(content)
    with pytest.raises(error, match=f"bad.npy: .*{words}") as caught:
        glab.load(tmp_path / "bad.npy")
    assert isinstance(caught.value, glab.GlabError)


def test_an_archives_total_is_checked_before_any_array_is_read(monkeypatch):
    monkeypatch.setattr(files, "MAX_FILE_BYTES", 150)
    monkeypatch.delattr(npy, "read_array")
    with pytest.raises(MemoryError, match="192 bytes"):
        glab.load(zipped({"a.npy": saved(VALUES), "b.npy": saved(VALUES)}))


@pytest.mark.parametrize("name", ["load", "from_image", "load_tfjs_weights"])
def test_paths_that_are_not_files(tmp_path, name):
    read = getattr(glab, name)
    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(FileNotFoundError, match="absent: there is no such file"):
        read(tmp_path / "absent")
    for other in (tmp_path, tmp_path / "pipe", "a\0b", "x" * 5000, 3, None):
        with pytest.raises(glab.GlabError):
            read(other)


@given(st.sampled_from([saved(VALUES), zipped({"a.npy": saved(VALUES)})]), st.data())
def test_damage_anywhere_gives_a_result_or_a_glab_error(content, data):
    damaged = bytearray(content)
    damaged[data.draw(st.integers(0, 127))] = data.draw(st.integers(0, 255))
    try:
        result = glab.load(damaged)
    except glab.GlabError:
        return
    assert isinstance(result, glab.Tensor | dict)
