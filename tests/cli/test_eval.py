import os
import pty
import signal
import subprocess

import numpy as np
import pytest
import tensorstore
import xarray
import zarr

import chunkwise as cw
from support import run_cli, shared_data
from support.programs import CLI

VALUES = np.arange(6, dtype="float32").reshape(2, 3)
ENDLESS = "sum(sin(x[:, None, None] * x[:, None] + x[:10000]), axis=(1, 2))"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    zarr.create_array("a.zarr", data=VALUES)


def test_wind_speed_on_real_data():
    wind = shared_data("real/wind.zarr")
    done = run_cli("eval", "sqrt(u**2 + v**2)", f"u={wind}/U", f"v={wind}/V", "-o", "wind.zarr")
    assert done.stdout == done.stderr == ""
    u, v = (zarr.open_array(wind / name, mode="r") for name in "UV")
    expected = np.sqrt(u[...] ** 2 + v[...] ** 2)
    result = zarr.open_array("wind.zarr")
    assert result.metadata.dimension_names == u.metadata.dimension_names
    spec = {"driver": "zarr3", "kvstore": {"driver": "file", "path": "wind.zarr"}}
    for read in (result[...], tensorstore.open(spec).result().read().result()):
        np.testing.assert_array_equal(read, expected, strict=True)


@pytest.mark.parametrize(
    ("store", "name"), [("temperature.zarr", "TREFHT"), ("sst.zarr", "surface_temperature")]
)
def test_anomalies_on_real_data_match_xarray(store, name):
    source = shared_data(f"real/{store}")
    run_cli("eval", "t - mean(t, axis=0)", f"t={source / name}", "-o", "out.zarr", "--name", "t")
    options = {"chunks": None, "consolidated": False, "decode_times": False}
    t = xarray.open_zarr(source, **options)[name].variable.astype("float64")
    result = xarray.open_zarr("out.zarr", **options)["t"].variable
    xarray.testing.assert_allclose(result, t - t.mean(t.dims[0]), rtol=0, atol=4e-5)


@pytest.mark.parametrize(
    ("expression", "printed"),
    [
        ("sum(a)", "15.0"),
        ("-a[1]", "[-3.0 -4.0 -5.0]"),
        ("a * 2.5", "[[ 0.0  2.5  5.0]\n [ 7.5 10.0 12.5]]"),
        ("a[:, None, :1] > 0", "[[[False]]\n\n [[ True]]]"),
        ("a[0, :2] / 0", "[nan inf]"),
        ("a[0, 1] / 10", "0.1"),
        ("a[:0]", "[]"),
    ],
)
def test_printing(expression, printed):
    assert run_cli("eval", expression, "a=a.zarr").stdout == printed + "\n"


def test_of_a_huge_result_only_the_corners_are_computed():
    zarr.create_array("x.zarr", data=np.arange(10**6))
    lines = run_cli(
        "eval", "(x[:, None, None] + x[:, None] + x) % 10", "x=x.zarr"
    ).stdout.splitlines()
    assert lines[:4] == [
        "[[[0 1 2 ... 7 8 9]",
        "  [1 2 3 ... 8 9 0]",
        "  [2 3 4 ... 9 0 1]",
        "  ...",
    ]
    assert lines[-1] == "  [8 9 0 ... 5 6 7]]]"


@pytest.mark.parametrize(
    ("number", "printed"),
    [
        ("3.5", "3.5"),
        ("-2", "-2"),
        ("+1e3", "1000.0"),
        ("9007199254740993", "9007199254740993"),
        ("18446744073709551615", "18446744073709551615"),
        ("-inf", "-inf"),
        ("True", "True"),
    ],
)
def test_numbers_as_operands(number, printed):
    assert run_cli("eval", "k", f"k={number}").stdout == printed + "\n"


def test_a_number_that_is_also_a_path_is_not_guessed():
    os.rename("a.zarr", "2020")
    assert "a=./2020" in run_cli("eval", "sum(a)", "a=2020", status=2).stderr
    assert run_cli("eval", "sum(a)", "a=./2020").stdout == "15.0\n"


def test_raw_skips_decoding():
    zarr.create_array("p.zarr", data=np.array([2], "int16"), attributes={"scale_factor": 0.25})
    assert run_cli("eval", "p", "p=p.zarr").stdout == "[0.5]\n"
    assert run_cli("eval", "p", "p=p.zarr", "--raw").stdout == "[2]\n"


def test_layout_flags():
    flags = "--chunk-shape 2,4 --block-shape (1,2) --codec gzip --keep-bits 1 --threads 3"
    run_cli("eval", "a + 0.125", "a=a.zarr", "-o", "b.zarr", "--memory", "64MiB", *flags.split())
    result = zarr.open_array("b.zarr")
    assert (result.shards, result.chunks) == ((2, 4), (1, 2))
    assert isinstance(result.compressors[0], zarr.codecs.GzipCodec)
    assert result[...].tolist() == [[0.125, 1, 2], [3, 4, 6]]


def test_an_existing_output_is_replaced_only_on_request():
    arguments = ("eval", "a * 2", "a=a.zarr", "-o", "a.zarr")
    assert "a.zarr" in run_cli(*arguments, status=1).stderr
    run_cli(*arguments, "--overwrite")
    np.testing.assert_array_equal(zarr.open_array("a.zarr")[...], VALUES * 2)


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["a + * 2", "a=a.zarr"], 1, "\na + * 2\n    ^"),
        (["a + w", "a=a.zarr"], 1, "unknown name 'w'"),
        (["a + a[:, :2]", "a=a.zarr"], 1, "broadcast"),
        (["a", "a=missing.zarr"], 1, "missing.zarr"),
        (["a", "a=a.zarr", "--codec", "brotli"], 1, "zstd"),
        (["a", "+", "1", "a=a.zarr"], 2, "quotes"),
        (["a", "a="], 2, "name=path"),
        (["a", "a=1", "a=2"], 2, "twice"),
        (["a", "a=1,5"], 2, "1234.5"),
        (["a", "a=1e999"], 2, "fits float64"),
        (["a", "a=a.zarr", "--chunk-shape", "2x3"], 2, "--chunk-shape"),
        (["a", "a=a.zarr", "--favor", "tiny"], 2, "balance"),
        (["a", "a=a.zarr", "--memory", "lots"], 2, "--memory"),
        (["a", "a=a.zarr", "--threads", "0"], 2, "thread"),
        (["a", "a=a.zarr", "--name", ""], 2, "empty"),
        (["a", "a=a.zarr", "--fast"], 2, "--fast"),
    ],
    ids=str,
)
def test_bad_input_names_its_cause_and_writes_nothing(arguments, status, message):
    assert message in run_cli("eval", *arguments, "-o", "out.zarr", status=status).stderr
    assert os.listdir() == ["a.zarr"]


def test_a_damaged_chunk_is_named_and_nothing_is_written(tmp_path):
    (tmp_path / "a.zarr/c/0/0").write_bytes(b"damaged")
    assert "a.zarr/c/0/0" in run_cli("eval", "a + 1", "a=a.zarr", "-o", "b.zarr", status=1).stderr
    assert os.listdir() == ["a.zarr"]


def test_usage():
    assert "Examples" in run_cli("--help").stdout
    assert "--output" in run_cli("eval", "-h").stdout
    assert run_cli("--version").stdout == f"chunkwise {cw.__version__}\n"
    assert "pass" in run_cli("eval", "a + 1", "a=a.zarr", "--explain").stdout
    for arguments in ([], ["evaluate"], ["eval"], ["eval", "1", "--codec", "lz4"]):
        assert "--help" in run_cli(*arguments, status=2).stderr


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM], ids=repr)
def test_a_signal_during_the_progress_line_leaves_the_old_output(number):
    zarr.create_array("x.zarr", data=np.linspace(0, 1, 10**5))
    screen, terminal = pty.openpty()
    with subprocess.Popen(
        [CLI, "eval", ENDLESS, "x=x.zarr", "-o", "a.zarr", "--overwrite"],
        stderr=terminal,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        os.close(terminal)
        try:
            assert b"pass 1/" in os.read(screen, 1000)
            process.send_signal(number)
            assert process.wait(60) == -number
        finally:
            process.kill()
            os.close(screen)
    assert sorted(os.listdir()) == ["a.zarr", "x.zarr"]
    np.testing.assert_array_equal(zarr.open_array("a.zarr")[...], VALUES)
