"""Simulate the worlds, run the default method on each, and train the network on its evidence."""

import argparse
from pathlib import Path

import numpy as np
import torch
from joblib import Parallel, delayed

from training.curriculum import ROUNDS, lessons
from training.descent import EPOCHS, mean_loss, train
from training.examples import examples
from tscausalnn.methods.plus.probability import network

MEMBERS = 2


def main(arguments=None):
    parser = argparse.ArgumentParser(prog="python -m training", description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--rounds", type=int, default=ROUNDS, help="passes through the mixture of worlds")
    parser.add_argument("--epochs", type=int, default=EPOCHS)
    parser.add_argument("--cache", help="a folder that keeps the examples; empty it when the method changes")
    parser.add_argument("--out", default=Path(network.__file__).with_name(network.WEIGHTS_FILE))
    options = parser.parse_args(arguments)
    made = examples(lessons(options.rounds, options.seed), options.cache)
    print(f"{len(made):,} worlds", flush=True)
    seeds = range(MEMBERS * options.seed, MEMBERS * (options.seed + 1))
    members = Parallel(MEMBERS)(delayed(_member)(made, options.epochs, seed) for seed in seeds)
    np.savez_compressed(
        options.out, **{name: np.array([member[name] for member in members], np.float16) for name in members[0]}
    )
    fresh = examples(lessons(max(options.rounds // 30, 1), options.seed + 1))
    print("Loss on fresh worlds:", *(f"{mean_loss(fresh, member):.3f}" for member in members))


def _member(made, epochs, seed):
    # More threads would be no faster on batches this small, and would change the sums' rounding.
    torch.set_num_threads(1)
    return train(made, epochs, seed, lambda epoch, loss: print(f"Seed {seed}, epoch {epoch}: {loss:.3f}", flush=True))


if __name__ == "__main__":
    main()
