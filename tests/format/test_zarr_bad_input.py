"""Damaged stores, odd paths and outputs that are in the way."""

import gzip
import json
import resource

import numpy as np
import pytest

import chunkwise as cw
from support.compare import assert_same
from support.programs import run_python

VALUES = np.arange(24, dtype="int32").reshape(4, 6)


@pytest.fixture
def saved(tmp_path):
    path = tmp_path / "a.zarr"
    cw.wrap(VALUES).save(path, chunk_shape=(2, 6), block_shape=(2, 3))
    return path


def grid(*shape):
    return {"name": "regular", "configuration": {"chunk_shape": shape}}


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"zarr_format": 4}, "zarr_format"),
        ({"node_type": "table"}, "node_type"),
        ({"shape": [4, -6]}, "shape"),
        ({"shape": [4, 6.5]}, "shape"),
        ({"shape": [1] * 33}, "at most 32"),
        ({"shape": [2**62, 2**62]}, "zarr.json"),
        ({"data_type": "bfloat16"}, "bfloat16"),
        ({"chunk_grid": grid(0, 6)}, "chunk_shape"),
        ({"chunk_grid": grid(2)}, "do not suit"),
        ({"chunk_grid": grid(2, 7)}, "do not divide"),
        ({"chunk_grid": grid(2**20, 3 * 2**20)}, "limit"),
        ({"chunk_grid": grid(2**20, 2**20), "codecs": ["bytes"]}, "limit"),
        ({"chunk_key_encoding": {"name": "v2", "configuration": {"separator": "-"}}}, "separator"),
        ({"fill_value": 2**31}, "fill value"),
        ({"fill_value": "NaN"}, "fill value"),
        ({"fill_value": None}, "fill_value"),
        ({"codecs": ["bytes", "brotli"]}, "brotli"),
        ({"dimension_names": ["x"]}, "dimension_names"),
        ({"attributes": []}, "attributes"),
        ({"storage_transformers": [{"name": "shift"}]}, "shift"),
        ({"surprise": {"must_understand": True}}, "surprise"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_metadata_is_named(saved, change, words):
    document = saved / "zarr.json"
    document.write_text(json.dumps(json.loads(document.read_text()) | change))
    with pytest.raises(cw.DataError, match=words) as error:
        cw.open(saved)
    assert str(document) in str(error.value)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("", "not valid JSON"),
        ("[]", "object"),
        ("[" * 10**5, "nested"),
        (" " * 2**26 + "1", "limit"),
        ("[" + "0," * 2**22 + "0]", "more values"),
    ],
    ids=["empty", "list", "deep", "large", "wide"],
)
def test_a_document_that_is_no_metadata_is_refused(saved, text, words):
    (saved / "zarr.json").write_text(text)
    with pytest.raises(cw.DataError, match=words):
        cw.open(saved)


def test_an_optional_unknown_field_is_kept(saved):
    document, extra = saved / "zarr.json", {"extra": {"must_understand": False}}
    document.write_text(json.dumps(json.loads(document.read_text()) | extra))
    cw.open(saved, mode="r+").resize((2, 6))
    assert json.loads(document.read_text())["extra"] == extra["extra"]


def test_a_damaged_block_is_named_and_spares_the_others(saved):
    chunk = saved / "c/1/0"
    data = bytearray(chunk.read_bytes())
    data[20] ^= 1
    chunk.write_bytes(data)
    array = cw.open(saved)
    with pytest.raises(cw.DataError, match="a.zarr/c/1/0: block 0 .* checksum"):
        np.asarray(array)
    assert_same(array[:, 3:], VALUES[:, 3:])


def test_only_an_absent_chunk_reads_as_fill(saved):
    chunk = saved / "c/1/0"
    chunk.write_bytes(b"")
    with pytest.raises(cw.DataError, match="c/1/0"):
        np.asarray(cw.open(saved))
    chunk.unlink()
    assert_same(cw.open(saved, missing="fill"), VALUES * (VALUES < 12))
    chunk.mkdir()
    with pytest.raises(OSError, match="c/1/0"):
        np.asarray(cw.open(saved))


def test_paths_may_be_spelt_in_many_ways(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.chdir(tmp_path)
    cw.wrap(VALUES).save("~/new folder/été {0}%s.zarr/")
    for ending in ("", "/", "/zarr.json", "/c/.."):
        assert_same(cw.open("new folder/été {0}%s.zarr" + ending), VALUES)


def test_a_path_that_holds_no_array_says_what_it_holds(tmp_path):
    with pytest.raises(FileNotFoundError, match="absent.zarr"):
        cw.open(tmp_path / "absent.zarr")
    with pytest.raises(cw.DataError, match="an empty folder"):
        cw.open(tmp_path)
    (tmp_path / "notes").write_text("text")
    with pytest.raises(cw.DataError, match="a plain file"):
        cw.open(tmp_path / "notes")
    with pytest.raises(cw.DataError, match="a folder with no zarr.json"):
        cw.open(tmp_path)
    with pytest.raises(ValueError, match="not known"):
        cw.open(f"nowhere://{tmp_path.name}")


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b"", "it is empty"),
        (gzip.compress(b"CDF"), "gzip; unpack it"),
        (b"\x89PNG\r\n", "PNG"),
        (b"<!DOCTYPE html><title>Sign in</title>", "a web page"),
        (b"version https://git-lfs.github.com/spec/v1", "Git LFS"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_of_another_kind_is_named(tmp_path, content, words):
    (tmp_path / "era.nc").write_bytes(content)
    with pytest.raises(cw.DataError, match=words):
        cw.open(tmp_path / "era.nc")
    with pytest.raises(cw.DataError, match="it holds era.nc$"):
        cw.open(tmp_path)


def test_overwrite_replaces_only_an_array_or_a_group(saved, tmp_path):
    (tmp_path / "notes").write_text("text")
    with pytest.raises(FileExistsError, match="overwrite"):
        cw.zeros(3).save(saved)
    for path in (tmp_path, tmp_path / "notes", saved / "c"):
        with pytest.raises(FileExistsError):
            cw.zeros(3).save(path, overwrite=True)
    (cw.open(saved) + 1).save(saved, overwrite=True)
    assert_same(cw.open(saved), VALUES + 1)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a.zarr", "notes"]


@pytest.mark.parametrize("name", ["../up", "a//b", "zarr.json", "."])
def test_a_bad_name_is_refused(tmp_path, name):
    with pytest.raises(ValueError, match="name"):
        cw.zeros(3).save(tmp_path / "g.zarr", name=name)
    assert not list(tmp_path.iterdir())


def test_a_save_that_fails_midway_leaves_the_old_array(saved, tmp_path):
    values = np.ones((40, 4))
    values[-1] = np.nan
    with pytest.raises(ValueError, match="NaN"):
        cw.wrap(values).save(saved, overwrite=True, codec="zfp:rate=8", chunk_shape=(4, 4))
    assert_same(cw.open(saved), VALUES)
    assert list(tmp_path.iterdir()) == [saved]


def test_many_operands_fit_in_few_file_descriptors(saved):
    hard = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    code = f"""
import resource, sys, chunkwise as cw
resource.setrlimit(resource.RLIMIT_NOFILE, (40, {hard}))
cw.config(threads=2)
print(int(sum(cw.open(sys.argv[1]) for _ in range(50)).sum()))
"""
    assert int(run_python(code, saved).stdout) == 50 * VALUES.sum()


@pytest.mark.parametrize("name", ["a.nc", "a.zip"])
def test_a_path_into_a_new_file_makes_no_folder_of_that_name(tmp_path, name):
    with pytest.raises(ValueError, match=f'{name} with name="run/t"'):
        cw.wrap(VALUES).save(tmp_path / name / "run/t")
    assert not list(tmp_path.iterdir())
    (tmp_path / name).mkdir()
    assert_same(cw.wrap(VALUES).save(tmp_path / name / "run/t"), VALUES)
