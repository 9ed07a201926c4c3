import networkx as nx
import numpy as np
import pytest
import torch

from tscausalnn import datasets, discover, nn
from tscausalnn.input import read_panel
from tscausalnn.methods.paper.training import Options, Trainer
from tscausalnn.methods.windows import make_windows


@pytest.mark.parametrize(("name", "published"), [("dataset-1", 0.60), ("dataset-2", 0.46)])
def test_reaches_the_published_f1(name, published):
    dataset = datasets.simulated(name)
    graph = discover(dataset.data, 5, method="tscausalnn")
    found, true = (
        set(table[["cause", "effect", "lag"]].itertuples(False, None)) for table in (graph.edges, dataset.truth)
    )
    assert 2 * len(found & true) / (len(found) + len(true)) >= published
    assert graph.converged


@pytest.mark.parametrize("term", ["lambda1", "rho", "alpha"])
@pytest.mark.parametrize("flatten", [False, True])
def test_every_penalty_has_a_gradient(chain, term, flatten):
    windows, network = make_windows(read_panel(chain(100)), 1, 0), nn.TSCausalNN(4, 1, flatten=flatten)
    torch.nn.init.constant_(network.causal.weight, 0.2)

    def gradient(lambda1=0.0, rho=0.0, alpha=0.0):
        trainer = Trainer(network, windows, np.ones((4, 4, 2), bool), Options(lambda1=lambda1), 0)
        return torch.autograd.grad(
            trainer.objective(torch.from_numpy(windows.rows), rho, alpha), network.causal.weight
        )[0]

    pushed = (gradient(**{term: 1.0}) - gradient() > 1e-3).all(dim=2).transpose(0, 1)
    expected = network.causal.allowed.clone()
    expected[:, :, 1] = term == "lambda1"
    assert torch.equal(pushed, expected)


def test_finds_a_link_that_a_linear_encoder_cannot(links):
    x, y = np.random.default_rng(0).standard_normal((2, 2000))
    y[1:] += 2 * np.cos(1.5 * x[:-1])
    graphs = [discover(np.c_[x, y], 1, method="tscausalnn", steps=15, activation=name) for name in ("tanh", "linear")]
    assert [len(links(graph)) for graph in graphs] == [1, 0]


def test_an_unfinished_fit_says_so_and_is_still_acyclic(chain):
    graph = discover(chain(300), 1, method="tscausalnn", max_rounds=1, steps=5, rho=1e-6, threshold=0.0)
    same_step = graph.edges.query("lag == 0")
    assert not graph.converged and any("did not converge" in note for note in graph.notes)
    assert len(same_step) == 6 and set(same_step.kind) == {"directed"}
    assert nx.is_directed_acyclic_graph(nx.from_pandas_edgelist(same_step, "cause", "effect", create_using=nx.DiGraph))


def test_the_printed_settings_give_an_empty_graph():
    printed = {"lambda1": 0.1, "threshold": 0.3, "scaling": "range", "rho": 1, "alpha": 0, "beta": 0.1, "gamma": 0.25}
    assert discover(datasets.simulated("dataset-2", 5000).data, 5, method="tscausalnn", **printed).edges.empty


def test_a_seed_repeats(chain):
    first, second = (discover(chain(800), 1, method="tscausalnn", steps=3, max_rounds=3, seed=4) for _ in range(2))
    assert len(first.edges) and first.edges.equals(second.edges)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")
def test_gpu_agrees_with_cpu(chain, links):
    on_cpu, on_gpu = (links(discover(chain(), 2, method="tscausalnn", device=device)) for device in ("cpu", "cuda"))
    assert on_gpu == on_cpu
