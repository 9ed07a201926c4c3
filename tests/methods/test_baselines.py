"""Each baseline against an independent answer."""

import sys

import numpy as np
import pytest
from scipy import stats
from sklearn.linear_model import Lasso
from statsmodels.tsa.api import VAR

from tscausalnn import InputError, discover
from tscausalnn.core.fit import Kind, Problem
from tscausalnn.input import read_panel
from tscausalnn.methods.baselines import dynotears, var
from tscausalnn.methods.baselines.networks import NetworkLoss
from tscausalnn.methods.baselines.pcmci import fit_pcmci_plus
from tscausalnn.methods.links import fit_from_weights
from tscausalnn.methods.options import PcmciPlus
from tscausalnn.methods.windows import by_input, make_windows


def pose(data, max_lag, required=()):
    n = data.shape[1]
    allowed = np.ones((n, n, max_lag + 1), bool)
    np.fill_diagonal(allowed[:, :, 0], False)
    return Problem(read_panel(data), max_lag, allowed, required, np.ones(n, bool))


def test_var_equals_statsmodels(chain):
    data = chain(300)
    fit, reference = var.fit(pose(data, 2), var.Options()), VAR(data.to_numpy()).fit(2)
    np.testing.assert_allclose(by_input(fit.scores)[4:], np.abs(reference.tvalues[1:]), rtol=1e-6)
    between = ~np.eye(4, dtype=bool)
    expected = stats.false_discovery_control(fit.p_values[between, 1:], axis=None)
    np.testing.assert_allclose(fit.q_values[between, 1:].ravel(), expected)


def test_var_refuses_what_it_cannot_fit(chain):
    with pytest.raises(InputError, match="no same-step links"):
        discover(chain(100), 1, method="var", require=[("a", "b", 0)])
    with pytest.raises(InputError, match="more rows than coefficients"):
        discover(chain(40), 10, method="var")


def test_dynotears_without_same_step_links_is_the_lasso(chain):
    problem = pose(chain(300), 2)
    problem.allowed[:, :, 0] = False
    fit, windows = dynotears.fit(problem, dynotears.Options(threshold=0)), make_windows(problem.panel, 2, 0)
    flat = windows.flat(windows.rows)
    lasso = Lasso(0.05, tol=1e-10).fit(flat[:, 4:], flat[:, :4])
    np.testing.assert_allclose(by_input(fit.strengths * fit.signs)[4:], lasso.coef_.T, atol=1e-3)


def test_pcmci_plus_equals_tigramite(chain):
    from tigramite import data_processing, pcmci
    from tigramite.independence_tests.parcorr import ParCorr

    data = chain(300)
    expected = pcmci.PCMCI(data_processing.DataFrame(data.to_numpy()), ParCorr()).run_pcmciplus(tau_max=2)
    fit = fit_pcmci_plus(pose(data, 2), PcmciPlus())
    np.testing.assert_array_equal(fit.kinds == Kind.DIRECTED, expected["graph"] == "-->")
    np.testing.assert_allclose(fit.p_values, expected["p_matrix"], rtol=1e-6)


@pytest.mark.parametrize("method", ["pcmci", "pcmci+"])
@pytest.mark.parametrize("options", [{"test": "robust-parcorr"}, {"pc_alpha": "auto"}])
def test_tigramite_options(chain, links, method, options):
    assert ("a", "b", 2) in links(discover(chain(300)[["a", "b"]], 2, method=method, **options))


def test_cmiknn_finds_a_link_without_correlation(links):
    x, y = np.random.default_rng(0).standard_normal((2, 150))
    y[1:] += 3 * x[:-1] ** 2
    graph = discover(np.c_[x, y], 1, method="pcmci+", test="cmiknn", shuffles=30, pc_alpha=0.04)
    assert [lag for _, _, lag in links(graph)] == [1]


def test_gpdc_names_its_own_dependency(chain, monkeypatch):
    monkeypatch.setitem(sys.modules, "dcor", None)
    with pytest.raises(InputError, match="pip install dcor"):
        discover(chain(100), 1, method="pcmci", test="gpdc")


def test_network_loss_and_gradient_equal_autograd():
    import torch

    random = np.random.default_rng(0)
    inputs, observed = random.standard_normal((20_000, 5)), random.random((20_000, 2)) < 0.8
    weights, others = random.standard_normal((5, 2, 3)), random.standard_normal(14)
    x, w, o = (torch.tensor(array, requires_grad=True) for array in (inputs, weights, others))
    bias, output, constant = o.view(2, 7).split([3, 3, 1], dim=1)
    predicted = (torch.sigmoid(torch.einsum("ti,iju->tju", x, w) + bias) * output).sum(dim=2) + constant[:, 0]
    loss = (predicted - x[:, :2])[observed].square().sum() / 40_000 + 0.05 * (w.square().sum() + output.square().sum())
    loss.backward()
    for ours, theirs in zip(NetworkLoss(inputs, observed, 0.1)(weights, others), (loss, w.grad, o.grad), strict=True):
        np.testing.assert_allclose(ours, theirs.detach().numpy())


@pytest.mark.parametrize(
    ("keywords", "required", "directed", "undirected"),
    [
        ({}, (), {(2, 3)}, {(0, 1), (1, 2), (0, 2)}),
        ({"cut_cycles": True}, (), {(0, 1), (1, 2), (2, 3)}, set()),
        ({"cut_cycles": True}, ((2, 0, 0),), {(0, 1), (2, 0), (2, 3)}, set()),
        ({}, ((2, 0, 0),), {(2, 0), (2, 3)}, {(0, 1), (1, 2)}),
    ],
)
def test_same_step_cycles(chain, keywords, required, directed, undirected):
    weights = np.zeros((4, 4, 2))
    weights[[0, 1, 2, 2], [1, 2, 0, 3], 0] = 0.9, -0.8, 0.5, 0.4
    fit = fit_from_weights(pose(chain(50), 1, required), weights, weights != 0, **keywords)
    present = fit.kinds[:, :, 0]
    assert set(map(tuple, np.argwhere(present == Kind.DIRECTED))) == directed
    assert set(map(tuple, np.argwhere(present == Kind.UNDIRECTED))) == undirected | {pair[::-1] for pair in undirected}
    for i, j in undirected:
        assert fit.strengths[i, j, 0] == fit.strengths[j, i, 0] > 0
