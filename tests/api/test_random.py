"""Random arrays have the right distributions, and depend only on seed, draw and index."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import chunkwise as cw
from support import assert_identical, assert_same
from support import strategies as some

COUNT = 200_000
#: With fixed seeds, a test that passes once passes always.
LEAST_P_VALUE = 1e-4

DRAWS = {
    "random": (),
    "uniform": (-2, 5),
    "integers": (-3, 2**62),
    "standard_normal": (),
    "normal": (1, 2),
    "lognormal": (0, 0.5),
    "exponential": (3,),
    "gamma": (0.7, 2),
    "beta": (0.5, 3),
    "bernoulli": (0.3,),
    "binomial": (500, 0.4),
    "poisson": (33,),
}


def draw(name, *parameters, seed=1, **options):
    return getattr(cw.random.default_rng(seed), name)(*parameters, **options)


def assert_fits(values, distribution):
    """A chi-square test, in bins that are about equally likely."""
    edges = np.unique(distribution.ppf([1e-4, *np.linspace(0, 1, 60)[1:-1], 1 - 1e-4]))
    edges = edges[distribution.sf(edges) > 5 / values.size]
    expected = np.diff([0, *distribution.cdf(edges), 1]) * values.size
    seen = np.bincount(np.searchsorted(edges, values), minlength=expected.size)
    assert stats.chisquare(seen, expected).pvalue > LEAST_P_VALUE


@pytest.mark.parametrize("dtype", some.FLOATS)
@pytest.mark.parametrize(
    ("name", "parameters", "distribution"),
    [
        ("random", (), stats.uniform()),
        ("uniform", (-1e-6, 2e-6), stats.uniform(-1e-6, 3e-6)),
        ("uniform", (-3e38, 3e38), stats.uniform(-3e38, 6e38)),
        ("standard_normal", (), stats.norm()),
        ("normal", (0, 1e-9), stats.norm(0, 1e-9)),
        ("normal", (-1e9, 1e7), stats.norm(-1e9, 1e7)),
        ("lognormal", (0, 0.01), stats.lognorm(0.01)),
        ("lognormal", (5, 8), stats.lognorm(8, scale=np.exp(5))),
        ("exponential", (1e-9,), stats.expon(scale=1e-9)),
        ("exponential", (1e9,), stats.expon(scale=1e9)),
        *(("gamma", (k, 3), stats.gamma(k, scale=3)) for k in (0.1, 0.99, 1, 2.5, 1e6)),
        *(("beta", ab, stats.beta(*ab)) for ab in [(0.2, 0.6), (0.5, 40), (1, 1), (3e4, 1e5)]),
    ],
)
def test_continuous_distributions(name, parameters, distribution, dtype):
    values = np.asarray(draw(name, *parameters, size=COUNT, dtype=dtype))
    assert values.dtype == dtype
    assert stats.kstest(values.astype("float64"), distribution.cdf).pvalue > LEAST_P_VALUE


@pytest.mark.parametrize(
    ("name", "parameters", "distribution"),
    [
        ("standard_normal", (), stats.norm()),
        ("exponential", (), stats.expon()),
        ("integers", (-3, 4), stats.randint(-3, 4)),
        ("integers", (0, 10**6), stats.randint(0, 10**6)),
        *(("bernoulli", (p,), stats.bernoulli(p)) for p in (0.001, 0.5, 0.99)),
        *(("poisson", (lam,), stats.poisson(lam)) for lam in (0.01, 3, 9.99, 10, 17.5, 400, 1e9)),
        *(
            ("binomial", (n, p), stats.binom(n, p))
            for n, p in [(1, 0.5), (19, 0.5), (20, 0.5), (45, 0.7), (999, 0.995), (10**9, 0.3)]
        ),
        ("binomial", (10**18, 2e-18), stats.poisson(2)),
        ("binomial", (10**18, 2e-17), stats.poisson(20)),
    ],
)
def test_counts_and_tails(name, parameters, distribution):
    assert_fits(np.asarray(draw(name, *parameters, size=5 * COUNT)), distribution)


@pytest.mark.parametrize(
    ("name", "parameters", "mean", "variance"),
    [("poisson", (9e18,), 9 * 10**18, 9e18), ("binomial", (2**62, 0.25), 2**60, 3 * 2**58)],
)
def test_vast_counts_are_normal_down_to_their_last_digit(name, parameters, mean, variance):
    values = np.asarray(draw(name, *parameters, size=COUNT))
    assert_fits((values - mean) / variance**0.5, stats.norm())
    assert_fits(values % 16, stats.randint(0, 16))


def test_beta_with_tiny_shapes_is_a_coin():
    values = np.asarray(draw("beta", 1e-310, 3e-310, size=COUNT))
    assert set(values) == {0, 1}
    assert_fits(values, stats.bernoulli(0.25))


@pytest.mark.parametrize("dtype", some.INTEGERS)
def test_integers_cover_a_whole_dtype(dtype):
    info = np.iinfo(dtype)
    values = np.asarray(draw("integers", info.min, info.max + 1, size=COUNT, dtype=dtype))
    assert_same(draw("integers", info.min, info.max, COUNT, dtype, endpoint=True), values)
    for byte in values.view("uint8").reshape(COUNT, -1).T:
        assert_fits(byte, stats.randint(0, 256))


def test_integers_have_no_bias_in_a_range_near_64_bits():
    # Scaling a word would favour multiples of 3, and a remainder the first third.
    values = np.asarray(draw("integers", 3 * 2**62, size=COUNT, dtype="uint64"))
    assert_fits(values % 3, stats.randint(0, 3))
    assert_fits(values >> 62, stats.randint(0, 3))


@pytest.mark.parametrize(
    ("dtype", "low", "high", "inside"),
    [
        ("float32", 2**24, 2**24 + 8, 2**24 + np.arange(0, 8, 2)),
        ("float32", -(2.0**24) - 4, -(2.0**24), [-(2**24) - 4, -(2**24) - 2]),
        ("float32", np.float64(2**24 + 0.5), np.float64(2**24 + 5.5), [2**24 + 2, 2**24 + 4]),
        ("float32", np.full(999, 2.0**24), np.full(999, 2.0**24 + 4), [2**24, 2**24 + 2]),
        ("float64", 1.0, 1 + 2.0**-51, [1, 1 + 2.0**-52]),
    ],
)
def test_uniform_gives_each_float_from_low_to_below_high(dtype, low, high, inside):
    values = cw.random.default_rng(0).uniform(low, high, 999, dtype=dtype)
    np.testing.assert_array_equal(
        np.unique(np.asarray(values)), np.array(inside, dtype), strict=True
    )


@pytest.mark.parametrize(
    ("name", "parameters", "value"),
    [
        ("uniform", (2, 2), 2.0),
        ("integers", (-5, -4), -5),
        ("normal", (3, 0), 3.0),
        ("normal", (0, np.nan), np.nan),
        ("exponential", (0,), 0.0),
        ("gamma", (0,), 0.0),
        ("gamma", (np.nan,), np.nan),
        ("gamma", (np.inf,), np.inf),
        ("beta", (np.nan, 1), np.nan),
        ("bernoulli", (0,), False),
        ("bernoulli", (1,), True),
        ("binomial", (0, 0.5), 0),
        ("binomial", (7, 0), 0),
        ("binomial", (2**63 - 1, 1), 2**63 - 1),
        ("poisson", (0,), 0),
    ],
)
def test_parameters_that_leave_no_choice(name, parameters, value):
    assert_same(draw(name, *parameters, size=99), np.full(99, value))
    assert_same(draw(name, *parameters), np.asarray(value))


def philox(counter, key):
    """Philox4x32-10, from its paper."""
    for _ in range(10):
        first, second = 0xD2511F53 * counter[0], 0xCD9E8D57 * counter[2]
        counter = [
            second >> 32 ^ counter[1] ^ key[0],
            second % 2**32,
            first >> 32 ^ counter[3] ^ key[1],
            first % 2**32,
        ]
        key = [(key[0] + 0x9E3779B9) % 2**32, (key[1] + 0xBB67AE85) % 2**32]
    return counter


def test_the_bits_are_those_of_philox():
    assert philox([0] * 4, [0] * 2) == [0x6627E8D5, 0xE169C58D, 0xBC57AC4C, 0x9B00DBD8]
    rng = cw.random.default_rng(5 << 32 | 7)
    rng.random()
    values = rng.random(2**40, "float32")[2**34 - 200 : 2**34 + 200]
    *key, tag, _ = philox([1, 0, 0, 0], [7, 5])
    blocks = [philox([n % 2**32, n >> 32, 0, tag], key) for n in range(2**32 - 50, 2**32 + 50)]
    expected = ((np.ravel(blocks) >> 8) / 2**24).astype("float32")
    assert_same(values, expected)  # with SIMD
    assert_same(values[::3], expected[::3])  # with Random123


@given(st.sampled_from(list(DRAWS)), some.shapes(max_side=14), st.data())
def test_an_element_depends_only_on_its_index(name, shape, data):
    array = draw(name, *DRAWS[name], size=shape)
    whole = np.asarray(draw(name, *DRAWS[name], size=array.size + 5))[:-5].reshape(shape)
    key = tuple(data.draw(st.slices(side)) for side in shape)
    assert_identical(array[key], whole[key])
    assert_identical(array.T, whole.T)
    assert_identical(array.compute(**data.draw(some.layouts(shape))), whole)


@pytest.mark.parametrize("name", DRAWS)
def test_partition_and_threads_change_nothing(name):
    array = draw(name, *DRAWS[name], size=(301, 703))
    whole = np.asarray(array)
    for threads, block_shape in [(1, (301, 9)), (2, (5, 703)), (7, (64, 100))]:
        with cw.config(threads=threads):
            assert_identical(array.compute(block_shape=block_shape), whole)


@pytest.mark.parametrize("name", [name for name in DRAWS if DRAWS[name]])
def test_array_parameters_act_as_numbers_do_at_each_element(name):
    first, *rest = DRAWS[name]
    choices = np.array([first, 2 * first, 3 * first])
    picks = np.random.default_rng(0).integers(0, 3, (40, 1, 50))
    parameter = cw.asarray(choices[picks], block_shape=(16, 1, 16))
    parameter.dims = ("y", "member", "x")
    array = draw(name, parameter, *(np.full((3, 1), value) for value in rest), size=(40, 3, 50))
    each = [np.asarray(draw(name, choice, *rest, size=(40, 3, 50))) for choice in choices]
    assert array.dims == parameter.dims
    assert_identical(array, np.choose(picks, each))
    assert_identical(array[3::2, 1, :7], np.choose(picks, each)[3::2, 1, :7])
    assert draw(name, parameter, *rest).shape == picks.shape


def test_a_draw_is_stored_in_the_usual_blocks():
    stored = draw("random", (600, 2048), "float32").compute()
    assert stored.block_shape == cw.partition(stored.shape, stored.dtype).block_shape


def test_draws_seeds_and_neighbours_are_independent():
    rng = cw.random.default_rng(1)
    first, second = (np.asarray(rng.standard_normal(COUNT + 1, "float32")) for _ in range(2))
    other_seed = np.asarray(draw("standard_normal", COUNT + 1, "float32", seed=2))
    samples = np.array([first[1:], first[:-1], second[1:], second[:-1], other_seed[1:]])
    correlations = np.corrcoef(np.concatenate([samples, samples**2]))
    assert np.abs(correlations - np.eye(10)).max() < 4.5 / COUNT**0.5
    assert cw.random.default_rng().random().item() != cw.random.default_rng().random().item()


@pytest.mark.parametrize(
    ("error", "name", "parameters", "options"),
    [
        (ValueError, "random", (), {"size": -1}),
        (TypeError, "random", (), {"dtype": "int32"}),
        (ValueError, "normal", ([0, 1, 2],), {"size": (3, 2)}),
        (ValueError, "normal", ([0, 1, 2], [1, 2]), {}),
        (OverflowError, "uniform", (-1e308, 1e308), {}),
        (TypeError, "integers", (5,), {"dtype": "float32"}),
        (ValueError, "integers", (2**64 + 10**6,), {"dtype": "uint64"}),
        (ValueError, "integers", (-(2**63) - 1, 0), {}),
        (TypeError, "binomial", (np.array([2.5]), 0.5), {}),
    ],
)
def test_misuse_raises_as_in_numpy(error, name, parameters, options):
    for xp in (np, cw):
        with pytest.raises(error):
            getattr(xp.random.default_rng(0), name)(*parameters, **options)


@pytest.mark.parametrize(
    ("name", "parameters", "options"),
    [
        ("uniform", (2, 1), {}),
        ("integers", (3, 3), {}),
        ("integers", (0, 0), {"dtype": "uint8"}),
        ("integers", (3, 2), {"endpoint": True}),
        ("integers", (-1, 5), {"dtype": "uint64"}),
        ("integers", (0, 129), {"dtype": "int8"}),
        ("integers", (0, 3), {"dtype": "bool"}),
        ("integers", (0, 2**63), {"endpoint": True}),
        ("normal", (0, -1), {}),
        ("lognormal", (0, -1), {}),
        ("exponential", (-1,), {}),
        ("gamma", (-1, 1), {}),
        ("gamma", (1, -1), {}),
        ("beta", (0, 1), {}),
        ("beta", (1, -2), {}),
        ("binomial", (-1, 0.5), {}),
        ("binomial", (5, 1.1), {}),
        ("binomial", (5, np.nan), {}),
        ("poisson", (-1,), {}),
        ("poisson", (np.nan,), {}),
        ("poisson", (1e19,), {}),
    ],
)
def test_invalid_parameters_raise_at_once_or_when_an_array_is_read(name, parameters, options):
    with pytest.raises(ValueError):
        getattr(np.random.default_rng(0), name)(*parameters, **options)
    rng = cw.random.default_rng(1)
    with pytest.raises(ValueError):
        getattr(rng, name)(*parameters, **options)
    assert rng.random().item() == draw("random").item()
    lazy = draw(name, *(np.full(3, value) for value in parameters), **options)
    with pytest.raises(ValueError):
        np.asarray(lazy)


def test_a_count_that_does_not_fit_its_dtype_raises():
    assert_same(draw("binomial", 255, 1, size=3, dtype="uint8"), np.full(3, 255, "uint8"))
    with pytest.raises(ValueError, match="does not fit"):
        np.asarray(draw("binomial", 256, 1, size=3, dtype="uint8"))
    with pytest.raises(ValueError, match="p > 1"):
        draw("bernoulli", 1.5)
