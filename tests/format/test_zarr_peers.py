"""Each direction against zarr-python, TensorStore and xarray."""

import json

import numpy as np
import pytest
import xarray as xr
import zarr
from hypothesis import given

import chunkwise as cw
from support.compare import assert_identical, assert_same
from support.peers import assert_peers_read, open_tensorstore
from support.strategies import arrays, make_values

LITTLE = {"name": "bytes", "configuration": {"endian": "little"}}
BIG = {"name": "bytes", "configuration": {"endian": "big"}}
CRC = {"name": "crc32c"}
ZSTD = {"name": "zstd", "configuration": {"level": 1, "checksum": True}}
CYCLE = {"name": "transpose", "configuration": {"order": [1, 2, 0]}}


def shard(shape, codecs, index=(LITTLE, CRC), at="end"):
    options = {"chunk_shape": shape, "codecs": codecs, "index_codecs": index, "index_location": at}
    return {"name": "sharding_indexed", "configuration": options}


CHAINS = {
    "plain": [LITTLE],
    "big-endian": [CYCLE, BIG, ZSTD],
    "index first": [shard([2, 3, 4], [LITTLE, ZSTD], at="start")],
    "index without a checksum": [shard([2, 3, 4], [LITTLE], index=[BIG])],
    "transposes around a shard": [CYCLE, CYCLE, shard([4, 1, 3], [CYCLE, LITTLE])],
    "nested": [shard([4, 3, 4], [shard([2, 1, 4], [LITTLE, ZSTD], at="start")])],
}


@given(arrays(places=["disk"], codecs=["lz4", "zstd", "zstd:1,bitshuffle", "gzip", "none"]))
def test_peers_read_what_we_save(case):
    assert_peers_read(case.path, case.values)


def test_the_default_is_sharded_with_checksums_and_every_chunk_is_written(tmp_path):
    values = np.zeros((40, 300, 500), "float32")
    values[:20] = make_values((20, 300, 500), "float32")
    cw.wrap(values).save(tmp_path / "a", chunk_shape=(20, 300, 250))
    assert_peers_read(tmp_path / "a", values)
    (sharding,) = json.loads((tmp_path / "a/zarr.json").read_text())["codecs"]
    assert sharding["configuration"]["codecs"][-1] == CRC
    assert sharding["configuration"]["index_codecs"][-1] == CRC
    assert len(list(tmp_path.glob("a/c/*/*/*"))) == 4


@pytest.mark.parametrize("keys", ["default", "v2"])
@pytest.mark.parametrize("chain", CHAINS)
def test_we_read_and_change_what_tensorstore_wrote(tmp_path, chain, keys):
    values = make_values((7, 11, 13), "int16", "bits")
    metadata = {
        "shape": values.shape,
        "data_type": "int16",
        "fill_value": -3,
        "chunk_grid": {"name": "regular", "configuration": {"chunk_shape": [4, 6, 8]}},
        "chunk_key_encoding": {"name": keys},
        "codecs": CHAINS[chain],
    }
    open_tensorstore(tmp_path, metadata=metadata, create=True).write(values).result()
    array = cw.open(tmp_path, mode="r+")
    assert_same(array, values)
    assert array.nbytes_stored == sum(
        file.stat().st_size
        for file in tmp_path.rglob("*")
        if file.is_file() and file.name != "zarr.json"
    )
    array[1:6, 5, 3:] = values[1:6, 5, 3:] = 99
    array[4:, 6:, 8:] = values[4:, 6:, 8:] = -3
    np.testing.assert_array_equal(open_tensorstore(tmp_path).read().result(), values)


@pytest.mark.filterwarnings("ignore:Combining a .sharding_indexed")
def test_we_read_and_change_a_shard_that_is_compressed_whole(tmp_path):
    values = make_values((9, 10), "float64")
    peer = zarr.create_array(
        tmp_path, data=values, chunks=(4, 6), serializer=shard([2, 3], [LITTLE]), compressors=ZSTD
    )
    array = cw.open(tmp_path, mode="r+")
    assert_same(array, values)
    array[:2] = values[:2] = 0
    np.testing.assert_array_equal(peer[...], values)
    assert_same(array.compute(codec=array.codec, block_shape=array.block_shape), values)


@pytest.mark.parametrize(
    "fill",
    [
        np.uint64(2**64 - 2),
        np.int64(-(2**63)),
        np.float32(-0.0),
        np.float32(0.1),
        np.float64(-np.inf),
        np.float32(np.nan),
        np.uint32(0x7FC00123).view("float32"),
        np.True_,
    ],
    ids=repr,
)
def test_a_fill_value_keeps_its_bits(tmp_path, fill):
    expected = np.full(4, fill)
    array = cw.create(tmp_path, (4,), fill.dtype, fill_value=fill, block_shape=(2,))
    array[:2] = expected[:2] = 0
    assert_identical(cw.open(tmp_path), expected)
    assert open_tensorstore(tmp_path).read().result().tobytes() == expected.tobytes()
    np.testing.assert_array_equal(zarr.open_array(tmp_path)[...], expected)


@pytest.mark.parametrize("layout", [{}, {"shards": (4, 6)}])
def test_what_a_shrink_cuts_off_is_gone_for_others_too(tmp_path, layout):
    zarr.create_array(tmp_path, data=np.ones((4, 6), "int8"), chunks=(2, 3), **layout)
    cw.open(tmp_path, mode="r+").resize((1, 1))
    peer = zarr.open_array(tmp_path)
    peer.resize((4, 6))
    assert peer[...].sum() == 1


@pytest.mark.parametrize("layout", [{}, {"shards": (4, 6)}])
def test_what_others_left_beyond_the_edge_does_not_come_back(tmp_path, layout):
    zarr.create_array(tmp_path, data=np.ones((8, 6), "int8"), chunks=(2, 3), **layout)
    metadata = json.loads((tmp_path / "zarr.json").read_text())
    (tmp_path / "zarr.json").write_text(json.dumps(metadata | {"shape": [1, 1]}))
    array = cw.open(tmp_path, mode="r+")
    array.resize((8, 6))
    assert np.asarray(array).sum() == 1


def test_an_append_by_another_program_is_not_overwritten(tmp_path):
    array = cw.arange(3).save(tmp_path)
    zarr.open_array(tmp_path).append(np.array([7, 8]))
    with pytest.raises(cw.StaleError, match="resized or replaced"):
        array.append(np.array([9]))
    array.append(np.array([9]))
    assert_peers_read(tmp_path, np.array([0, 1, 2, 7, 8, 9]))


def test_attributes_keep_order_and_size_and_are_written_as_strict_json(tmp_path):
    attrs = {"z": 10**30, "é": [1.5, None, {"b": 2**64 - 1}], "a": float("inf")}
    zarr.create_group(tmp_path, attributes=attrs)
    group = cw.open(tmp_path, mode="r+")
    assert list(group.attrs.items()) == list(attrs.items())
    group.attrs["new"] = 1
    stored = json.loads((tmp_path / "zarr.json").read_text(), parse_constant=pytest.fail)
    changed = {"a": "Infinity", "new": 1, "_nc_chunkwise": '{"a":{"value":Infinity}}'}
    assert list(stored["attributes"].items()) == list((attrs | changed).items())
    assert list(group.attrs.items()) == list((attrs | {"new": 1}).items())
    assert None not in stored.values()


@pytest.mark.filterwarnings("ignore:Consolidated metadata")
def test_consolidated_metadata_follows_every_change(tmp_path):
    root = zarr.create_group(tmp_path)
    for name in ("a/x", "a/old", "b/y"):
        root.create_array(name, data=np.arange(3))
    zarr.consolidate_metadata(tmp_path)
    zarr.consolidate_metadata(tmp_path, path="a")

    cw.open(tmp_path / "a/x", mode="r+").append(np.array([3]))
    cw.open(tmp_path / "b/y", mode="r+").attrs["units"] = "K"
    cw.arange(5).save(tmp_path, name="a/deep/er")
    cw.arange(6).save(tmp_path / "b/z")
    del cw.open(tmp_path, mode="r+")["a/old"]

    for path in (tmp_path, tmp_path / "a"):
        listed, actual = (
            {
                name: (getattr(node, "shape", None), dict(node.attrs))
                for name, node in zarr.open_group(path, use_consolidated=flag).members(
                    max_depth=None, use_consolidated_for_children=flag
                )
            }
            for flag in (True, False)
        )
        assert listed == actual
    assert actual == {"x": ((4,), {}), "deep": (None, {}), "deep/er": ((5,), {})}


@pytest.mark.filterwarnings("ignore:variable .* has multiple fill values")
@pytest.mark.parametrize(
    ("dtype", "attrs"),
    [
        ("int16", {"scale_factor": 0.01, "add_offset": 273.15, "_FillValue": -7}),
        ("int16", {"_FillValue": -7}),
        ("int32", {"_FillValue": -7, "missing_value": [1, 2]}),
        ("int16", {"missing_value": 1e20}),
        ("int16", {"scale_factor": 3}),
        ("int16", {"add_offset": 3}),
        ("int8", {"_Unsigned": "true"}),
        ("int8", {"_Unsigned": "true", "_FillValue": -7, "scale_factor": 0.3}),
        ("uint8", {"_Unsigned": "false"}),
        ("float32", {"_FillValue": "AAAAAAAAHMA="}),
        ("float32", {"_FillValue": "AAAAAAAA+H8=", "scale_factor": 0.1, "add_offset": 0.7}),
        ("float32", {"missing_value": -7.0, "scale_factor": 0.1}),
        ("float32", {"scale_factor": 0.1}),
    ],
    ids=str,
)
def test_cf_decoding_equals_xarray(tmp_path, dtype, attrs):
    zarr.create_group(tmp_path).create_array(
        "v",
        data=np.arange(-9, 9).astype(dtype),
        dimension_names=["x"],
        attributes=attrs | {"units": "K"},
    )
    expected = xr.open_zarr(tmp_path, consolidated=False, chunks=None)["v"]
    array = cw.open(tmp_path / "v")
    assert_same(array, expected.values)
    assert dict(array.attrs) == expected.attrs == {"units": "K"}


def test_xarray_opens_a_save_with_a_plain_fill_attribute(tmp_path):
    values = np.array([1, 1e20, 3], "float32")
    cw.wrap(values).save(tmp_path, name="v", dims=["x"], attrs={"_FillValue": 1e20}, keep_bits=4)
    expected = np.array([1, np.nan, 3], "float32")
    np.testing.assert_array_equal(xr.open_zarr(tmp_path, consolidated=False)["v"], expected)
    assert_same(cw.open(tmp_path / "v"), expected)


@pytest.mark.parametrize(("dtype", "marker"), [("f4", -999), ("f4", np.nan), ("T", "-999")])
def test_xarray_opens_an_array_whose_fill_attribute_was_set_later(tmp_path, dtype, marker):
    values = np.array([1, marker], dtype)
    cw.asarray(values).save(tmp_path, name="t", dims=["x"]).attrs["_FillValue"] = marker
    assert xr.open_zarr(tmp_path, chunks=None)["t"].isnull().values.tolist() == [False, True]


def test_a_fill_attribute_that_another_wrote_keeps_its_spelling(tmp_path):
    zarr.create_array(tmp_path, shape=1, dtype="f4", attributes={"_FillValue": -9.0})
    cw.open(tmp_path, "r+", decode=False).attrs["units"] = "K"
    assert zarr.open_array(tmp_path).attrs["_FillValue"] == -9.0


@pytest.mark.filterwarnings("ignore:Consolidated metadata")
def test_a_new_member_leaves_what_others_have_consolidated(tmp_path):
    attrs = {'"}': ['\\"]', {"metadata": "é,:{"}], "consolidated_metadata": {"metadata": {}}}
    group = zarr.open_group(tmp_path / "g", attributes=attrs)
    for name in ["a", "é ,}", "b/c"]:
        group.create_array(name, shape=(2,), dtype="f4", attributes=attrs | {"gap": np.nan})
    zarr.consolidate_metadata(tmp_path / "g")
    ours = cw.open(tmp_path / "g", "r+")
    ours["b/d"] = cw.arange(3)
    ours.attrs["more"] = 1
    del ours["a"]

    listed = zarr.open_group(tmp_path / "g", use_consolidated=True)
    assert dict(listed.attrs) == attrs | {"more": 1}
    assert sorted(name for name, _ in listed.members(None)) == ["b", "b/c", "b/d", "é ,}"]
    np.testing.assert_equal(dict(listed["é ,}"].attrs), attrs | {"gap": np.nan})
    assert listed["b/d"][:].tolist() == [0, 1, 2]


def test_verify_finds_damage_within_consolidated_metadata(tmp_path):
    cw.save({"a": cw.arange(3)}, tmp_path / "g")
    file = tmp_path / "g/zarr.json"
    file.write_text(file.read_text().replace('"shape":', '"shape";'))
    with pytest.raises(cw.DataError, match=r"g/zarr\.json: not valid JSON"):
        cw.verify(tmp_path / "g")
