import numpy as np
import pytest
from scipy import integrate, optimize

import critlab as cl
from critlab.errors import InputError

SOFT_MODE = np.array([2, 1, -1, -1, -1, 0, 0, 0])
EDGES = {"12", "13", "14", "15", "16", "23", "24", "25", "26", "56", "67", "68", "78"}


def jacobian(s):
    return optimize.approx_fprime(cl.sim.eight_node_state(s), cl.sim.eight_node_drift, 1e-7, s)


def test_euler_maruyama_gives_the_variance_of_an_ornstein_uhlenbeck_process():
    times, path = cl.sim.euler_maruyama(
        lambda x, t: -2 * x, np.ones(20_000), sigma=0.6, duration=2, dt=0.005, every=100
    )
    assert times.tolist() == pytest.approx([0, 0.5, 1, 1.5, 2])
    assert path.mean(axis=1) == pytest.approx(np.exp(-2 * times), abs=0.01)
    assert path.var(axis=1) == pytest.approx(0.09 * (1 - np.exp(-4 * times)), rel=0.04)


def test_the_drift_is_told_the_time():
    _, path = cl.sim.euler_maruyama(lambda x, t: t, 0, sigma=0, duration=3, dt=1)
    assert path.tolist() == [0, 0, 1, 3]


def test_a_floor_reflects():
    _, path = cl.sim.euler_maruyama(
        lambda x, t: 0 * x, np.zeros(9999), sigma=1, duration=1, floor=0
    )
    assert path.min() >= 0 and path[-1].mean() == pytest.approx(np.sqrt(2 / np.pi), rel=0.03)


def test_a_diverging_run_is_an_error():
    with pytest.raises(InputError, match="Lower dt"):
        cl.sim.euler_maruyama(lambda x, t: -(x**3), 10, sigma=0, duration=20, dt=1)


@pytest.mark.parametrize(("kind", "before", "after"), [("fold", 2, 1), ("pitchfork", 1, 2)])
def test_normal_forms_change_their_stable_states_at_zero(kind, before, after):
    def n_stable(s):
        f = cl.sim.normal_form(kind, s)
        return sum(f.deriv()(x.real) < 0 for x in f.roots() if abs(x.imag) < 1e-9)

    assert (n_stable(-1e-4), n_stable(1e-4)) == (before, after)


@pytest.mark.parametrize(
    ("s", "sds", "r_in"),
    [
        (-0.5, [1.325, 1.202, 1.115, 1.099, 1.092], 0.139),
        (0.1, [1.474, 1.255, 1.155, 1.142, 1.137], 0.217),
        (-0.02, [2.988, 1.826, 1.727, 1.724, 1.724], 0.674),
        (-0.001, [42.15, 21.10, 21.09, 21.09, 21.09], 0.998),
    ],
)
def test_the_linear_sampler_has_the_moments_of_the_authors_recursion(s, sds, r_in):
    values = cl.sim.eight_node([s], model="linear", n_cells=200_000, sigma=0.5).X
    assert values.std(axis=0) / 0.5 == pytest.approx([*sds, 1.024, 1.012, 1.012], rel=0.006)
    r = np.abs(np.corrcoef(values.T))
    assert r[np.triu_indices(5, 1)].mean() == pytest.approx(r_in, abs=0.005)
    assert r[:5, 5:].mean() < 0.007


@pytest.mark.parametrize("s", [-0.8, -0.5, -0.01, 0, 0.01, 0.2])
def test_the_resting_state_is_a_positive_equilibrium(s):
    state = cl.sim.eight_node_state(s)
    assert state.min() > 0 and np.abs(cl.sim.eight_node_drift(state, s)).max() < 1e-9


def test_one_eigenvalue_reaches_zero_and_its_eigenvector_lies_on_nodes_1_to_5():
    slowest = [np.linalg.eigvals(jacobian(s)).real.max() for s in (-0.5, -0.1, -1e-3, -1e-5)]
    assert np.all(np.diff([*slowest, 0]) > 0)
    assert slowest[2] / slowest[3] == pytest.approx(10, rel=0.05)  # the square root law of a fold
    values, vectors = np.linalg.eig(jacobian(0))
    assert np.sort(values) == pytest.approx([-2, -1.8, -1.6, -1.4, -1.2, -1, -0.8, 0], abs=1e-5)
    soft = vectors[:, values.argmax()]
    assert soft / soft[1] == pytest.approx(SOFT_MODE, abs=1e-5)


@pytest.mark.parametrize(("s", "node_1"), [(-0.001, 1.92), (0.001, 8.0)])
def test_past_zero_the_network_leaves_for_a_new_stable_state(s, node_1):
    start = cl.sim.eight_node_state(-0.1)
    run = integrate.solve_ivp(
        lambda t, z: cl.sim.eight_node_drift(z, s), (0, 3000), start, "LSODA", rtol=1e-8
    )
    assert run.y[0, -1] == pytest.approx(node_1, abs=0.01)
    assert run.y[:, -1] == pytest.approx(cl.sim.eight_node_state(s), abs=1e-3)
    assert np.linalg.eigvals(jacobian(s)).real.max() < 0


def test_the_network_is_the_wiring_of_the_equations():
    edges = cl.sim.eight_node([0], n_cells=2).uns["network"].to_numpy()
    assert sorted(a[-1] + b[-1] for a, b in edges) == sorted(EDGES)
    linked = np.argwhere(np.abs(jacobian(-0.3)) > 1e-6) + 1
    assert {f"{min(pair)}{max(pair)}" for pair in linked if pair[0] != pair[1]} == EDGES


def test_concentrations_stay_positive_under_strong_noise():
    assert cl.sim.eight_node([-0.5], sigma=0.5).X.min() >= 0


def test_measurement_noise_is_added_to_the_same_cells():
    clean, noisy = (cl.sim.eight_node([0], measurement_noise=sd).X for sd in (0, 0.2))
    assert (noisy - clean).std() == pytest.approx(0.2, rel=0.1)


@pytest.mark.parametrize(
    ("model", "sigma"), [("nonlinear", 0.01), ("linear", 0.01), ("linear", 0.1), ("linear", 0.5)]
)
@pytest.mark.parametrize("seed", range(3))
def test_default_ccne_finds_zero_with_nodes_1_to_5_on_top(model, sigma, seed):
    adata = cl.sim.eight_node([-0.5, -0.1, -0.05, 0, 0.1], model=model, sigma=sigma, rng=seed)
    cl.tl.ccne(adata, "stage", network=adata.uns["network"])
    table = adata.uns["ccne"]["stages"]
    assert table["score"].idxmax() == "0" and table.loc["0", "critical"]
    assert set(adata.varm["ccne"]["0"].nlargest(5).index) == {f"node{i}" for i in range(1, 6)}


@pytest.mark.parametrize(
    "options", [{"s": [0, 0]}, {"s": [-1]}, {"n_cells": [5, 5]}, {"sigma": -1}, {"model": "S1"}]
)
def test_impossible_networks_are_refused(options):
    with pytest.raises(InputError, match=f"^{next(iter(options))}"):
        cl.sim.eight_node(**options)
