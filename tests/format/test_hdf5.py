"""Plain HDF5 files, as h5py writes them."""

import zlib

import h5py
import numpy as np
import pytest
from h5py import h5d, h5p, h5s, h5t
from hypothesis import given
from hypothesis import strategies as st

import chunkwise as cw
from support.compare import assert_same
from support.netcdf import assert_values
from support.places import scratch_path
from support.strategies import DTYPES, make_values, shapes

VALUES = np.arange(35, dtype="int32").reshape(5, 7)
FILTERS = (
    {},
    {"compression": "gzip"},
    {"compression": "gzip", "shuffle": True, "fletcher32": True},
    {"compression": "lzf", "shuffle": True},
)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "x.h5"


def create_low_level(file, name, type, shape, properties=None):
    return h5py.Dataset(h5d.create(file.id, name, type, h5s.create_simple(shape), properties))


@given(st.data(), shapes(), st.sampled_from([*DTYPES, *map(np.dtype, ("f2", "c8", "c16", "S3"))]))
def test_random_datasets_read_as_in_h5py(data, shape, dtype):
    path = scratch_path().with_suffix(".h5")
    stored = dtype.newbyteorder(data.draw(st.sampled_from("<>")))
    values = make_values(shape, dtype if dtype.kind in "biuf" else "f4")
    values = (values * (1 + 2j) if dtype.kind == "c" else values).astype(stored)
    options = {}
    if shape and 0 not in shape and data.draw(st.booleans()):
        # Each count of unlimited axes has its own kind of index.
        options = data.draw(st.sampled_from(FILTERS)) | {
            "chunks": tuple(data.draw(st.integers(1, n)) for n in shape),
            "maxshape": [data.draw(st.sampled_from([n, None])) for n in shape],
            "fillvalue": 1 if dtype.kind in "iuf" else None,
        }
    written = tuple(slice(data.draw(st.sampled_from([0, 0, n // 2, n])), None) for n in shape)
    libver, user_block = data.draw(st.sampled_from([("earliest", 0), ("v110", 0), ("v110", 1024)]))
    with h5py.File(path, "w", libver=(libver, "v110"), userblock_size=user_block) as file:
        file.create_dataset("a/v", shape, stored, **options)[written] = values[written]
    with h5py.File(path) as file:
        assert_values(cw.open(path / "a/v"), np.asarray(file["a/v"][()], stored))


@pytest.mark.parametrize("stored", ["<f2", ">f2", "<c8", ">c8", ">c16", "?", ">u8", "S5"])
@pytest.mark.parametrize("chunks", [None, (2, 4)])
def test_types(path, stored, chunks):
    values = (VALUES * (1 - 2j) if "c" in stored else VALUES).astype(stored)
    with h5py.File(path, "w", userblock_size=512) as file:
        file.create_dataset("v", data=values, chunks=chunks)
    assert_values(cw.open(path / "v"), values)


def test_what_only_the_library_decodes(path):
    with h5py.File(path, "w") as file:
        file.create_dataset("scaled", data=VALUES.astype(">i4"), chunks=(2, 3), scaleoffset=0)
        compact = h5p.create(h5p.DATASET_CREATE)
        compact.set_layout(h5d.COMPACT)
        create_low_level(file, b"compact", h5t.STD_I32BE, VALUES.shape, compact)[...] = VALUES
        narrow = h5t.STD_I32LE.copy()
        narrow.set_precision(20)
        narrow.set_offset(3)
        create_low_level(file, b"narrow", narrow, VALUES.shape)[...] = VALUES
        file["enum"] = VALUES.astype(h5py.enum_dtype({f"e{n}": n for n in range(35)}, ">i4"))
    for array in cw.open(path).values():
        assert_same(array, VALUES)


def test_strings(path):
    words = ["", "a", "grüße", "x" * 300]
    with h5py.File(path, "w", userblock_size=512) as file:
        file["list"], file["scalar"], file["latin"] = words, "one", [b"\xb0C"]
        file.create_dataset("part", (9,), h5py.string_dtype(), chunks=(2,), compression=1)[3] = "x"
        file.create_dataset("lzf", data=[words * 9] * 3, chunks=(2, 25), compression="lzf")
        spaced = h5t.FORTRAN_S1.copy()
        spaced.set_size(4)
        create_low_level(file, b"fortran", spaced, (2,))[...] = np.array([b"ab", b"abcd"])
    assert {name: np.asarray(array).tolist() for name, array in cw.open(path).items()} == {
        "list": words,
        "lzf": [words * 9] * 3,
        "scalar": "one",
        "latin": ["°C"],
        "part": ["", "", "", "x", "", "", "", "", ""],
        "fortran": [b"ab", b"abcd"],
    }


@pytest.mark.parametrize(
    "stream",
    [b"\x07ab", b"\x00a\x20", b"\x00a\xe0\x01", b"\x00a\xa0\x05", b"\x00a\xe0\xff\x00"],
    ids=["short literals", "no distance", "long, no distance", "before the start", "too long"],
)
def test_a_damaged_lzf_stream_is_refused(path, stream):
    with h5py.File(path, "w") as file:
        dataset = file.create_dataset("x", (8,), "uint8", chunks=(8,), compression="lzf")
        dataset.id.write_direct_chunk((0,), stream)
    with pytest.raises(cw.DataError, match="LZF stream is damaged"):
        np.asarray(cw.open(path)["x"])


def test_strings_in_a_file_with_short_addresses(path):
    properties = h5p.create(h5p.FILE_CREATE)
    properties.set_sizes(4, 4)
    words = [f"word {n}" * (n % 7) for n in range(3000)]
    with h5py.File(h5py.h5f.create(bytes(path), fcpl=properties)) as file:
        file["v"] = words
        file["v"].attrs["a"] = ["b", ""]
    array = cw.open(path / "v")
    assert (array.tolist(), dict(array.attrs)) == (words, {"a": ["b", ""]})


@pytest.mark.parametrize("at", [0, 3, 4, 11, 13])  # Its length, address and index
def test_a_damaged_reference_to_a_string_is_refused(path, at):
    with h5py.File(path, "w") as file:
        offset = file.create_dataset("v", data=["abc", "de"]).id.get_offset()
    damaged = bytearray(path.read_bytes())
    damaged[offset + at] ^= 0x40
    path.write_bytes(damaged)
    with pytest.raises(cw.DataError, match=r"x\.h5/v: block \(0,\).*heap"):
        np.asarray(cw.open(path / "v"))


def test_a_format_that_is_too_new_is_named_and_its_siblings_open(path):
    with h5py.File(path, "w", libver="latest") as file:
        file["plain"] = VALUES
        file.create_dataset("deflated", data=VALUES, compression="gzip")
    group = cw.open(path)
    assert_same(group["plain"], VALUES)
    try:
        assert_same(group["deflated"], VALUES)
    except cw.DataError as error:  # Whether it does depends on the HDF5 that we were built with.
        assert "newer than that of HDF5 1." in str(error)


def test_a_chunk_may_skip_filters(path):
    values = np.arange(12, dtype="<i4")
    with h5py.File(path, "w") as file:
        dataset = file.create_dataset("v", (12,), "<i4", chunks=(4,), compression=1, shuffle=True)
        shuffled = values[:4].view("u1").reshape(4, 4).T.tobytes()
        dataset.id.write_direct_chunk((0,), shuffled, filter_mask=2)
        dataset.id.write_direct_chunk((4,), zlib.compress(values[4:8].tobytes()), filter_mask=1)
        dataset.id.write_direct_chunk((8,), values[8:].tobytes(), filter_mask=2**32 - 1)
    assert_same(cw.open(path / "v"), values)


@pytest.mark.parametrize("options", [{}, {"chunks": (2,)}, {"chunks": (2,), "compression": 1}])
def test_unwritten_values_are_fill_unless_that_is_an_error(path, options):
    with h5py.File(path, "w") as file:
        file.create_dataset("never", (4,), "f4", fillvalue=7, **options)
        file.create_dataset("half", (4,), "f4", fillvalue=7, **options)[:2] = 1
    assert_same(cw.open(path / "never"), np.float32([7, 7, 7, 7]))
    assert_same(cw.open(path / "half"), np.float32([1, 1, 7, 7]))
    strict = cw.open(path, missing="error")
    assert_same(strict["half"][:2], np.float32([1, 1]))
    for name in ("never", "half") if options else ("never",):
        with pytest.raises(cw.DataError, match="absent"):
            np.asarray(strict[name])


@pytest.mark.parametrize("options", [{"fletcher32": True}, {"compression": "gzip"}])
def test_a_damaged_chunk_is_named(path, options):
    with h5py.File(path, "w") as file:
        chunk = file.create_dataset("v", data=VALUES, chunks=(2, 7), **options).id.get_chunk_info(1)
    damaged = bytearray(path.read_bytes())
    damaged[chunk.byte_offset + 9] ^= 0x10
    path.write_bytes(damaged)
    assert_same(cw.open(path / "v")[:2], VALUES[:2])
    with pytest.raises(cw.DataError, match=r"x\.h5/v: block \(1, 0\).*(checksum|damaged|more)"):
        np.asarray(cw.open(path / "v"))


def test_a_damaged_index_does_not_read_as_fill(path):
    with h5py.File(path, "w", libver="earliest") as file:
        file.create_dataset("v", data=VALUES, chunks=(2, 7))
    path.write_bytes(path.read_bytes().replace(b"TREE\x01", b"EERT\x01"))
    with pytest.raises(cw.DataError, match="B-tree"):
        np.asarray(cw.open(path / "v"))


def test_what_is_unsupported_is_named_and_its_siblings_open(path):
    with h5py.File(path.with_name("other.h5"), "w") as other:
        other["v"] = VALUES
    with h5py.File(path, "w") as file:
        file["group/good"] = VALUES
        file["alias"] = h5py.SoftLink("/group/good")
        file["type"] = np.dtype("i4")
        file["compound"] = np.zeros(2, "i4,f8")
        file["opaque"] = np.void(b"abc")
        file["float of 16 bytes"] = np.zeros(2, np.longdouble)
        file["null dataspace"] = h5py.Empty("f4")
        file.create_dataset("vlen", (2,), h5py.vlen_dtype("i4"))
        file.create_dataset("references", (2,), h5py.ref_dtype)
        file.create_dataset("external files", (2,), "u1", external=[("other.h5", 0, 2)])
        file.create_dataset(
            "filter 32013", (2,), "f4", compression=32013, allow_unknown_filter=True
        )
        layout = h5py.VirtualLayout(VALUES.shape, "i4")
        layout[...] = h5py.VirtualSource("other.h5", "v", VALUES.shape)
        file.create_virtual_dataset("virtual", layout)
        file["another file"] = h5py.ExternalLink("other.h5", "v")
        file["into another file"] = h5py.SoftLink("/another file")
        file["soft link"] = h5py.SoftLink("/soft link")
        file["target"] = h5py.SoftLink("/nowhere")
        file["cycle"] = file["/"]
        file["group/up"] = h5py.SoftLink("/")
        bad = set(file) - {"group", "alias", "type"}
    group = cw.open(path)
    assert set(group) == bad | {"group", "alias"}
    for name in bad:
        with pytest.raises(cw.DataError, match=f"x.h5/{name}: .*{name}"):
            group[name]
    with pytest.raises(cw.DataError, match="cycle"):
        group["group/up/alias"]
    assert_same(group["alias"], VALUES)


def test_attributes_and_names_of_axes(path):
    attrs = {
        "text": "grüße",
        "words": ["a", "bc"],
        "flag": True,
        "big": 2**64 - 1,
        "matrix": [[1.5, 2.0], [3.0, 4.0]],
        "CLASS": "IMAGE",
    }
    with h5py.File(path, "w") as file:
        dataset = file.create_dataset("v", data=VALUES, track_order=True)
        dataset.attrs.update(attrs)
        dataset.attrs.update(fixed=np.array([b"a", b"bc"]), half=np.array(0.5, ">f2"))
        dataset.attrs.update(none=h5py.Empty("f4"), pair=1 - 2j, link=dataset.ref)
        dataset.attrs["records"] = np.array([(1, 0.5, b"a"), (2, 1.5, b"bc")], ">i4,f8,S2")
        file["w"], file["y"] = VALUES, np.arange(5)
        file["y"].make_scale("rows")
        file["w"].dims[0].attach_scale(file["y"])
        file["w"].dims[1].label = "x"
        file[b"caf\xe9"] = 1
    group = cw.open(path)
    more = {"fixed": ["a", "bc"], "half": 0.5, "none": [], "pair": [1, -2]}
    more["link"] = "<not read by chunkwise: unsupported dtype: references>"
    more["records"] = [{"f0": 1, "f1": 0.5, "f2": "a"}, {"f0": 2, "f1": 1.5, "f2": "bc"}]
    assert list(group["v"].attrs.items()) == list((attrs | more).items())
    assert group["v"].dims is None
    assert (group["w"].dims, group["y"].dims) == (("y", "x"), ("y",))
    assert not group["w"].attrs
    assert int(group["café"]) == 1
