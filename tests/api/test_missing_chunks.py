"""`missing="error"`, by every way in which an array is opened."""

import numpy as np
import pytest

import chunkwise as cw
from support.compare import assert_same
from support.programs import run_cli


@pytest.fixture(params=["zarr3", "zarr2"])
def store(request, tmp_path):
    """A group that has lost the second chunk of in/t."""
    values = cw.asarray(np.arange(1, 9))
    values.save(tmp_path / "g", "in/t", "time", format=request.param, chunk_shape=(4,))
    (tmp_path / "g/in/t" / ("c/1" if request.param == "zarr3" else "1")).unlink()
    return tmp_path / "g"


def test_an_absent_chunk_is_an_error_only_on_request(store):
    for array in (
        cw.open(store / "in/t", missing="error"),
        cw.open_group(store, missing="error")["in"]["t"],
        cw.open([store], concat="time", missing="error")["in/t"],
    ):
        assert_same(array[:4], [1, 2, 3, 4])
        with pytest.raises(cw.DataError, match=r"t/(c/)?1 is absent"):
            int(array.sum())
    assert_same(cw.open(store / "in/t"), [1, 2, 3, 4, 0, 0, 0, 0])


def test_the_command_fails_and_writes_nothing(store, tmp_path):
    for words in (["eval", "sum(t)", f"t={store}/in/t"], ["convert", store, tmp_path / "copy"]):
        assert "is absent" in run_cli(*words, "--missing", "error", status=1).stderr
        assert not (tmp_path / "copy").exists()
        run_cli(*words, "--missing", "eror", status=2)
        run_cli(*words, "--missing", "fill")
