"""`verify` finds all damage to what we wrote, and lists it."""

import os
import tempfile

import numpy as np
import pytest
import zarr

import chunkwise as cw
from support.programs import run_cli

VALUES = np.random.default_rng(0).integers(1, 50, (8, 6), dtype="i2")
SHARDS = {"chunk_shape": (4, 6), "block_shape": (2, 6)}


def damaged_versions(good):
    for bit in range(8 * len(good)):
        flipped = bytearray(good)
        flipped[bit // 8] ^= 1 << bit % 8
        yield flipped
    for size in range(len(good)):
        yield good[:size]


@pytest.mark.parametrize("codec", ["lz4", "zstd", "gzip", "none", "pack", "scalar", "strings"])
def test_each_flipped_bit_and_each_truncation_is_found(tmp_path, codec):
    path = tmp_path / "a"
    if codec == "scalar":
        cw.asarray(2.5).save(path)
    elif codec == "strings":
        cw.asarray(np.array(["a", "été"], np.dtypes.StringDType())).save(path)
    else:
        cw.asarray(VALUES[:3]).save(path, codec=codec, **SHARDS)
    (chunk,) = (one for one in path.rglob("*") if one.is_file() and one.suffix != ".json")
    assert cw.verify(path) == cw.Verification(arrays=1, chunks=1, absent_chunks=0, damage=())
    with open(chunk, "r+b", buffering=0) as file:
        for damaged in damaged_versions(file.read()):
            os.pwrite(file.fileno(), damaged, 0)
            file.truncate(len(damaged))
            assert [one.path for one in cw.verify(path).damage] == [str(chunk)]


@pytest.fixture
def damaged(tmp_path):
    path = tmp_path / "g"
    names = ("fine", "inner/cut", "lost", "metadata", "nameless")
    cw.save(dict.fromkeys(names, cw.asarray(VALUES)), path, **SHARDS)
    for key in ("inner/cut/c/1/0", "inner/cut/c/0/0", "metadata/zarr.json"):
        os.truncate(path / key, 30)
    for key in ("lost/c/1/0", "nameless/zarr.json"):
        os.remove(path / key)
    return path


def test_all_damage_in_a_group_is_listed_in_order(damaged):
    found = cw.verify(damaged)
    places = ["inner/cut/c/0/0", "inner/cut/c/1/0", "lost", "metadata", "nameless"]
    assert [one.path for one in found.damage] == [f"{damaged}/{place}" for place in places]
    assert all(one.message.startswith(one.path) for one in found.damage)
    assert (bool(found), found.arrays, found.chunks, found.absent_chunks) == (False, 3, 5, 1)
    assert cw.verify(damaged / "lost", missing="fill")
    (lost,) = cw.verify(damaged / "lost").damage
    assert lost.message.startswith(f"{damaged}/lost lacks 1 of its 2 chunks: c/1/0;")


def test_the_command(damaged):
    lines = run_cli("verify", damaged, "--threads", 2, status=1).stdout.splitlines()
    assert lines[:-1] == [one.message for one in cw.verify(damaged).damage]
    assert lines[-1] == "3 arrays, 5 chunks read, 1 absent: 5 damaged"
    summary = "1 array, 1 chunk read, 1 absent: no damage\n"
    assert run_cli("verify", damaged / "lost", "--missing", "fill").stdout == summary
    assert "c/1/0" in run_cli("verify", damaged / "lost", status=1).stdout
    assert "nothing" in run_cli("verify", damaged / "nothing", status=1).stderr


def test_a_huge_array_with_few_chunks_takes_no_time(tmp_path):
    array = cw.create(tmp_path / "a", (2**30, 2**30), "u1", chunk_shape=(64, 64))
    array[-1, -1] = 1
    found = cw.verify(tmp_path / "a", missing="error")
    assert (found.chunks, found.absent_chunks) == (1, 2**48 - 1)
    assert "c/0/9, ...;" in found.damage[0].message
    assert cw.verify(tmp_path / "a")


def test_what_zarr_python_wrote(tmp_path):
    zarr.create_array(tmp_path / "a", data=VALUES, chunks=(3, 4), zarr_format=2)
    assert cw.verify(tmp_path / "a") == cw.Verification(1, 6, 0, ())
    os.truncate(tmp_path / "a/2.1", 5)
    assert [one.path for one in cw.verify(tmp_path / "a").damage] == [f"{tmp_path}/a/2.1"]


@pytest.mark.parametrize("suffix", ["zip", "nc", "b2nd"])
def test_damage_inside_a_file(tmp_path, suffix):
    path = tmp_path / f"a.{suffix}"
    values = np.random.default_rng(1).integers(0, 9, (100, 3000), dtype="i4")
    cw.asarray(values).save(path, name="x" if suffix == "nc" else None, chunk_shape=(10, 3000))
    assert cw.verify(path) == cw.Verification(1, 10, 0, ())
    size = path.stat().st_size
    with open(path, "r+b") as file:
        os.pwrite(file.fileno(), b"\xff" * (size // 5), size // 2)
    assert 0 < len(cw.verify(path).damage) < 5


def test_a_member_that_may_not_be_read_is_listed_and_the_others_are_checked():
    user = os.geteuid()
    # Another user could not reach `tmp_path`, and root may read anything.
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o755)
        cw.save({"a": cw.ones(2), "b": cw.ones(2)}, f"{folder}/g")
        os.chmod(f"{folder}/g/a/zarr.json", 0)
        os.seteuid(user or 65534)
        try:
            found = cw.verify(f"{folder}/g")
        finally:
            os.seteuid(user)
    assert ([damage.path for damage in found.damage], found.arrays) == ([f"{folder}/g/a"], 1)
