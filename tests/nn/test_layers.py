import pytest
import torch

from tscausalnn import InputError, nn
from tscausalnn.utils.device import choose_device, threads_for


def normal(*shape):
    return torch.randn(*shape, generator=torch.Generator().manual_seed(sum(shape)))


def filled(layer):
    with torch.no_grad():
        layer.weight.copy_(0.3 * normal(*layer.weight.shape))
    return layer


def test_one_product_equals_parallel_convolutions():
    layer, latent = filled(nn.CausalConv2d(3, 2, channels=4)), normal(7, 4, 3, 3)
    expected = torch.nn.functional.conv2d(latent, layer.kernels().transpose(1, 2), layer.bias)
    torch.testing.assert_close(layer(latent), expected[:, :, 0, 0])
    torch.testing.assert_close(filled(nn.CausalConv1d(3, 2, channels=4))(latent.flatten(1)), layer(latent))


@pytest.mark.parametrize("flatten", [False, True])
def test_an_output_sees_exactly_its_allowed_inputs(flatten):
    allowed = torch.ones(3, 3, 3, dtype=torch.bool)
    allowed[0, 2, 1] = False
    network = nn.TSCausalNN(3, 2, allowed=allowed, flatten=flatten).eval()
    filled(network.causal)
    seen = torch.autograd.functional.jacobian(network, normal(1, 3, 3))[0, :, 0].transpose(0, 1) != 0
    allowed[:, :, 0].fill_diagonal_(False)
    assert torch.equal(seen, allowed)
    assert torch.equal(network.causal.link_sizes() > 0, allowed)


@pytest.mark.parametrize(("activation", "is_linear"), [("tanh", False), ("linear", True)])
def test_the_nonlinearity_is_applied(activation, is_linear):
    encoder, x = nn.PointwiseEncoder(2, 4, activation).eval(), normal(50, 1, 2, 3)
    assert torch.allclose(encoder(x) + encoder(-x), 2 * encoder(0 * x), atol=1e-4) == is_linear


def test_channels_are_whitened_and_evaluation_catches_up():
    encoder, x = nn.PointwiseEncoder(2, 3), normal(2000, 1, 2, 2)
    for _ in range(100):
        latent = encoder(x)
    torch.testing.assert_close(
        torch.cov(latent[:, :, 1, 0].T), torch.eye(3), atol=0.12, rtol=0
    )  # the ridge damps the last
    torch.testing.assert_close(encoder.eval()(x), latent, atol=1e-3, rtol=0)


def test_acyclicity_gradient():
    assert torch.autograd.gradcheck(nn.acyclicity_loss, normal(4, 4).double().square().requires_grad_())


def test_dense_wide_start_is_finite_in_float32():
    weights = (1 - torch.eye(400)).requires_grad_()
    loss = nn.acyclicity_loss(weights.square()) ** 2
    loss.backward()
    assert loss.isfinite() and weights.grad.isfinite().all()


@pytest.mark.parametrize(("gpus", "flops", "expected"), [(0, 1e15, "cpu"), (1, 1e6, "cpu"), (1, 1e15, "cuda")])
def test_auto_takes_a_gpu_only_for_large_work(monkeypatch, gpus, flops, expected):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: gpus > 0)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: gpus)
    assert choose_device("auto", flops) == expected


@pytest.mark.parametrize(("device", "message"), [("cuda:99", "is absent"), ("gpu", "no device 'gpu'")])
def test_unusable_device(device, message):
    with pytest.raises(InputError, match=message):
        choose_device(device, 1)


def test_small_steps_get_one_thread_for_a_while():
    before = torch.get_num_threads()
    torch.set_num_threads(2)
    try:
        for flops, threads in [(1e5, 1), (1e12, 2)]:
            with threads_for(flops):
                assert torch.get_num_threads() == threads
            assert torch.get_num_threads() == 2
    finally:
        torch.set_num_threads(before)
