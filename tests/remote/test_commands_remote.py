"""The command selects and reduces on a web server, and records no secret."""

import pytest
import xarray as xr

from support.climate import model_run, result_of


@pytest.mark.parametrize("command", ["reduce max {} --over lon", "eval t t={}", "convert {}"])
def test_history_has_no_secret(web, tmp_path, command):
    run = model_run(steps=20)
    run.to_netcdf(web.folder / "run.nc")
    url = f"{web.url}/run.nc/t".replace("://", "://me:s3cret@") + "?sig=s3cret"
    output = tmp_path / "out.nc"
    result = result_of(f"{command.format(url)} --sel time=1999-12 --name t", output)
    expected = run.t.sel(time="1999-12")
    xr.testing.assert_equal(result.t.max("lon"), expected.max("lon"))
    assert f"{web.url}/run.nc/t --" in result.attrs["history"]
    assert b"s3cret" not in output.read_bytes()
