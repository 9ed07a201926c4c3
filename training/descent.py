"""Fit the network to examples, by maximum likelihood. Its outputs are then posterior probabilities over the worlds."""

from collections import defaultdict

import numpy as np
import torch
from torch.nn.functional import binary_cross_entropy_with_logits as log_loss

from training.examples import Truth
from tscausalnn.methods.plus.probability.evidence import Evidence
from tscausalnn.methods.plus.probability.network import layer_sizes, weigh

EPOCHS, PAIRS_A_BATCH = 21, 1200
LEARNING_RATE, WEIGHT_DECAY = 4e-3, 0.1
# Noise on the features, so that the network can neither recognise a world by them nor lean on their last digits.
JITTER = 0.05
# A wide table has many pairs, but only one set of quirks to learn from.
WIDEST_IN_FULL = 16


def loss_of(logits, truth):
    """Summed over the tables. Each counts by the root of its pairs, so that small ones are not drowned."""
    linked, count = truth.linked, truth.linked.shape[-1]
    options = [0 * logits.one_way, logits.one_way, logits.one_way.mT, logits.both_ways]
    state = linked.long() + 2 * linked.mT.long()
    pairs = -torch.stack(options, -1).log_softmax(-1).gather(-1, state[..., None])[..., 0] / 2
    pairs += 0.1 * (state == 0) * log_loss(logits.confounded, truth.confounded.float(), reduction="none")
    pairs += (0.1 * linked + 0.4 * truth.has_lags) * log_loss(logits.lags, truth.lags.float(), reduction="none").sum(-1)
    return (pairs * (1 - torch.eye(count))).sum() / count**0.75 * max(count / WIDEST_IN_FULL, 1) ** 0.5


def batches(examples, rng):
    """Tables of one shape, stacked. Of the wide ones, a share is drawn."""
    by_shape = defaultdict(list)
    for at in rng.permutation(len(examples)):
        count, *_ = shape = examples[at][1].lags.shape
        if rng.random() < WIDEST_IN_FULL / count:
            by_shape[shape].append(at)
    groups = []
    for (count, *_), members in by_shape.items():
        groups += np.array_split(members, min(-(-len(members) * (count**2 + 20) // PAIRS_A_BATCH), len(members)))
    return [groups[at] for at in rng.permutation(len(groups))]


def stacked(examples, members):
    evidence, truth = zip(*(examples[at] for at in members), strict=True)
    return (
        Evidence(*(torch.from_numpy(np.stack(part)).float() for part in zip(*evidence, strict=True))),
        Truth(*(torch.from_numpy(np.stack(part)) for part in zip(*truth, strict=True))),
    )


def mean_loss(examples, weights):
    """For each world, with wide ones drawn as in training."""
    tensors, groups = (
        {name: torch.as_tensor(weight) for name, weight in weights.items()},
        batches(examples, np.random.default_rng(0)),
    )
    with torch.no_grad():
        tables = (stacked(examples, members) for members in groups)
        return sum(loss_of(weigh(evidence, tensors, torch), truth).item() for evidence, truth in tables) / len(examples)


def train(examples, epochs, seed, report=lambda epoch, loss: None):
    """The weights, as NumPy arrays."""
    rng, generator, weights = np.random.default_rng(seed), torch.Generator().manual_seed(seed), {}
    for name, (inputs, outputs) in layer_sizes(examples[0][0]).items():
        scale = (0.3 if name.startswith(("state", "variable", "verdict")) and name != "state" else 1) / inputs**0.5
        weights[name] = (scale * torch.randn(inputs, outputs, generator=generator)).requires_grad_()
        weights[f"{name}_bias"] = torch.zeros(outputs, requires_grad=True)
    matrices = [weight for weight in weights.values() if weight.ndim == 2]
    biases = [weight for weight in weights.values() if weight.ndim == 1]
    optimiser = torch.optim.AdamW(
        [{"params": matrices}, {"params": biases, "weight_decay": 0}],
        betas=(0.9, 0.98),
        weight_decay=WEIGHT_DECAY,
        fused=True,
    )
    for epoch in range(epochs):
        total, groups = 0.0, batches(examples, rng)
        for step, members in enumerate(groups):
            done = (epoch + step / len(groups)) / epochs
            for group in optimiser.param_groups:
                group["lr"] = LEARNING_RATE * min(done / 0.02 + 0.01, 1 - done)
            evidence, truth = stacked(examples, members)
            evidence = Evidence(*(part + JITTER * torch.randn(part.shape, generator=generator) for part in evidence))
            loss = loss_of(weigh(evidence, weights, torch), truth)
            (loss / 10).backward()
            total += loss.item()
            if step % 2:
                torch.nn.utils.clip_grad_norm_(weights.values(), 3.0, foreach=True)
                optimiser.step()
                optimiser.zero_grad()
        report(epoch, total / len(examples))
    return {name: weight.detach().numpy() for name, weight in weights.items()}
