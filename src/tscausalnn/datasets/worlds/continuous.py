"""Worlds that move in continuous time, and are read every few steps."""

from math import ceil

import numpy as np

from tscausalnn.datasets.worlds.draws import NOISES, Dice, Size
from tscausalnn.datasets.worlds.solver import Curve
from tscausalnn.datasets.worlds.system import Input, System, standard

_LONGEST_STEP = 0.3  # in units of the fastest state's own time, for Euler's rule to hold
_MOST_STRIDE = 24


def leaky(dice: Dice, size: Size) -> System:
    """A network of stores that leak or swing, read fast or slowly; or many short runs of one after a push."""
    rate, variety = dice.scale(0.05, 4), dice.pick(1.01, 1.5, 2.5)
    is_pushed = dice.chance(0.25)
    rate = dice.scale(0.05, 0.8) if is_pushed else rate
    system = _sampled(dice, size, rate * variety, is_pushed)
    shape, kind, swinging = system.shape, dice.pick(*NOISES), dice.pick(0, 0, 0, 0.4, 1)
    colour, noise = dice.pick(0, 0, dice.scale(0.2, 3)) * system.stride, dice.scale(0.03, 0.7) if is_pushed else 1
    leaks = [rate * dice.scale(1 / variety, variety) / system.stride for _ in range(size.variables)]
    shared = [system.state(dice.noise(shape, kind)) for _ in range(dice.pick(0, 0, 0, 1, 2))]
    period, seasonal, inlets = dice.scale(8, 100) * system.stride, dice.pick(0, 0, 0, dice.scale(0.5, 5)), []
    for i, leak in enumerate(leaks):
        shocks = dice.smooth(shape, colour, kind) / np.sqrt(1 + colour) if colour else dice.noise(shape, kind)
        drive = noise * np.sqrt(2 * leak) * dice.scale(0.5, 2) * shocks + leak * seasonal * dice.season(shape, period)
        start = is_pushed * dice.rng.normal(size=system.runs)
        if dice.chance(swinging):
            inlets.append(system.state(drive, of=i, memory=1 - leak * dice.between(0.5, 1.5)))
            system.add(inlets[i], -leak, Input(system.variable(memory=1, start=start)))
            system.add(system.read[i], leak * dice.scale(1, 3), Input(inlets[i], 0))
        else:
            inlets.append(system.variable(drive, memory=1 - leak, start=start))
        for shock in (shock for shock in shared if dice.chance(0.6)):
            system.add(inlets[i], noise * np.sqrt(2 * leak) * dice.between(0.2, 1.2), Input(shock, 0))
    strength, positive, curve = (
        dice.scale(0.3, 1.5),
        dice.pick(0.5, 0.5, 0.9),
        dice.pick(Curve.CAPPED, Curve.SATURATING),
    )
    delayed = dice.pick(0, 0, 0.5)
    for cause, effect in dice.wiring(size.variables, dice.pick(0, 0, 0.2, 0.5, 0.9), (0.6, 2.5)):
        lag = dice.whole(1, size.longest_lag * system.stride) if dice.chance(delayed) else 1
        weight = dice.sign(positive) * strength * dice.between(0.5, 1.4) * leaks[effect]
        system.add(inlets[effect], weight, standard(system.read[cause], lag, curve))
    return system


def climate(dice: Dice, size: Size) -> System:
    """Fast weather and slow stores, densely coupled. A strong cycle enters at a few, and the links pass it on."""
    system = System(1, size.rows, dice.pick(2, 4, 8), burn_in=60, averaged=0.75)
    shape, period = system.shape, system.stride * dice.pick(12, 24, 24, 144, 365)
    cycle, forced, kind = dice.scale(0.5, 8), dice.between(0.2, 0.9), dice.pick("normal", "normal", "skewed")
    weather = [system.state(dice.smooth(shape, dice.scale(1, 20))) for _ in range(dice.pick(0, 0, 1, 2))]
    slowest, warming = system.stride * dice.scale(0.5, 40), dice.pick(0, 0, 1) * np.linspace(-1, 1, shape[1])
    leaks = [1 / (1 + dice.scale(0.3, slowest)) for _ in range(size.variables)]
    for i, leak in enumerate(leaks):
        season = dice.season(shape, period) * (not i or dice.chance(forced))
        shocks = dice.smooth(shape, dice.scale(0.3, 4), kind) * np.exp(dice.pick(0, 0, 0.6) * season)
        drive = np.sqrt(leak) * dice.scale(0.15, 1.5) * shocks + leak * (cycle * season + dice.rng.normal() * warming)
        node = system.variable(drive, memory=1 - leak, low=dice.pick(-1e6, -1e6, -1e6, 0) if season.any() else -1e6)
        for front in (front for front in weather if dice.chance(0.6)):
            system.add(node, leak * dice.sign() * dice.between(0.3, 1.2), Input(front, 0))
    pairs = dice.wiring(size.variables, dice.pick(0, 0, 0.3, 0.6), (0.8, 3))
    coupling, strength = np.zeros((size.variables,) * 2), dice.scale(0.3, 1.2)
    for pair in pairs:
        coupling[pair] = dice.sign(0.65) * strength * dice.between(0.5, 1.4)
    coupling /= max(np.abs(np.linalg.eigvals(coupling)).max() / 0.85, 1)
    for cause, effect in pairs:
        system.add(system.read[effect], leaks[effect] * coupling[cause, effect], Input(system.read[cause]))
    return system


def flow(dice: Dice, size: Size) -> System:
    """A forced, damped flow in which pairs turn at a speed that a third variable sets. It is mostly chaotic."""
    count, forcing = max(size.variables, 3), dice.scale(6, 40)
    interval = dice.scale(0.1, 2.5) / forcing
    stride = min(ceil(interval * forcing**1.5 / 0.2), 4 * _MOST_STRIDE)
    runs = dice.runs(size.rows, 100, 1000) if dice.chance(0.2) else (1, size.rows)
    system, dt = System(*runs, stride, burn_in=60, averaged=0.1, noisy=0.65), interval / stride
    noise, uneven = dice.pick(0, dice.scale(0.01, 0.3)) * forcing * np.sqrt(dt), dice.pick(0, 0.3)
    for _ in range(count):
        drive = dt * forcing * (1 + uneven * dice.rng.normal()) + (noise and noise * dice.noise(system.shape))
        system.variable(drive, memory=1 - dt * dice.scale(0.7, 1.4), start=dice.rng.normal(0, 3, system.runs))
    is_ring, offsets = dice.chance(0.4), dice.rng.permutation([-2, -1, 1, 2] if count > 4 else [-1, 1])[:2]
    for a in range(count):
        b, third = ((a + (offsets if is_ring else 1 + dice.rng.permutation(count - 1)[:2])) % count).tolist()
        if is_ring or not a or dice.chance(0.8 if count > 4 else 0.3):
            # What one gains the other loses, so the energy stays bounded.
            speed = dt * (1 if is_ring else dice.sign()) * dice.between(1 - uneven, 1 + uneven)
            system.add(a, speed, Input(b), Input(third))
            system.add(b, -speed, Input(a), Input(third))
        else:
            system.add(a, dt * dice.sign() * forcing * dice.between(0.1, 0.6), Input(b))
    return system


def reactions(dice: Dice, size: Size) -> System:
    """Substances that turn into each other, bind or catalyse, by mass action, with an unsteady feed."""
    rate, is_batch = dice.scale(0.05, 1), dice.chance(0.5)
    system = _sampled(dice, size, 4 * rate, is_batch)
    dt, noise, pace = rate / system.stride, dice.scale(0.02, 0.4), system.stride * dice.scale(0.3, 10)
    for _ in range(size.variables):
        feed = dt * dice.between(0.1, 1) * np.exp(noise * 2 * dice.smooth(system.shape, pace))
        start = dice.rng.lognormal(-0.5, 0.7, system.runs)
        drive = feed + 0.3 * noise * np.sqrt(dt) * dice.noise(system.shape)
        system.variable(drive, memory=1 - dt * dice.between(0.2, 1), start=start, low=0, high=50)
    for source, product in dice.wiring(size.variables, dice.pick(0, 0.4), (0.6, 1.5)):
        speed, other = dt * dice.scale(0.3, 2), dice.whole(0, size.variables - 1)
        partner = Input(other) if other not in (source, product) and dice.chance(0.4) else None
        system.add(product, speed, Input(source), partner)
        for used in [source, other] if partner and dice.chance(0.5) else [source] * dice.chance(0.7):
            system.add(used, -speed, Input(source), partner)
    return system


def genes(dice: Dice, size: Size) -> System:
    """A sparse network in which a few regulators switch many genes, seen in short, noisy time courses."""
    rate = dice.scale(0.1, 1.5)
    system = _sampled(dice, size, 1.5 * rate, dice.chance(0.85))
    system.noisy, shape, noise = 0.9, system.shape, dice.scale(0.02, 0.3)
    has_proteins, treated = dice.chance(0.6), dice.pick(0, 0.3, 0.5) * (system.runs > 1)
    leaks, regulators = [rate * dice.scale(0.7, 1.5) / system.stride for _ in range(size.variables)], []
    pairs, pushed = dice.wiring(size.variables, dice.pick(0, 0.1), (0.8, 2.5)), dice.pick(0.1, 0.5, 1)
    for i, leak in enumerate(leaks):
        start = 0.5 + pushed * dice.rng.uniform(-0.5, 0.5, system.runs)
        dose = (dice.rng.random((system.runs, 1)) < treated) * dice.rng.uniform(-0.5, 0.7, (system.runs, 1))
        basal = 0.5 * all(effect != i for _, effect in pairs) + dose * (np.arange(shape[1]) < shape[1] / 2)
        drive = leak * basal + noise * np.sqrt(leak) * dice.noise(shape)
        regulators.append(system.variable(drive, memory=1 - leak, start=start, low=0))
        if has_proteins:
            own = min(leak * dice.scale(0.5, 2), 0.9)
            regulators[i] = system.state(of=i, memory=1 - own, start=start)
            system.add(regulators[i], own, Input(system.read[i]))
    for effect, leak in enumerate(leaks):
        switches = [
            Input(regulators[cause], 1, Curve.SIGMOID, dice.sign(0.6) * dice.scale(3, 12), dice.between(0.25, 0.75))
            for cause, other in pairs
            if other == effect
        ]
        share = leak / max(len(switches), 1)
        while switches:
            switch, partner = switches.pop(), switches.pop() if switches and dice.chance(0.4) else None
            system.add(system.read[effect], share * (3 if partner else 1), switch, partner)
    return system


def haemodynamic(dice: Dice, size: Size) -> System:
    """Fast neural activity with bursts of input, seen through the slow response of blood flow in each region."""
    repetition, dt = dice.scale(0.4, 3), 0.2  # seconds
    runs = dice.runs(size.rows, 150, 600) if dice.chance(0.5) else (1, size.rows)
    system = System(*runs, max(round(repetition / dt), 2), burn_in=30, averaged=0, noisy=0.9)
    shape, leak, is_bursty = system.shape, dice.scale(0.15, 1), dice.chance(0.8)
    on, off, noise = dice.scale(1, 6) / dt, dice.scale(5, 25) / dt, dice.scale(0.03, 0.5)
    arousal = [system.state(dice.smooth(shape, dice.scale(1, 10) / dt)) for _ in range(dice.pick(0, 0, 0, 1))]
    delay, variety, neurons = dice.between(1, 2.2), dice.pick(0.02, 0.1, 0.25), []
    for i in range(size.variables):
        stimulus = dice.switching(shape, on, off) if is_bursty else 0.4 * dice.smooth(shape, on)
        drive = leak * (stimulus + noise * dice.noise(shape)) * dice.scale(0.7, 1.4)
        neurons.append(stage := system.state(drive, of=i, memory=1 - leak))
        for shared in arousal:
            system.add(stage, leak * dice.between(0.05, 0.3), Input(shared, 0))
        pace = dt / (delay * np.exp(variety * dice.rng.normal()))
        signal, inflow = system.state(of=i, memory=1 - pace * dice.between(1, 1.5)), system.state(of=i, memory=1)
        system.add(signal, pace, Input(stage))
        system.add(signal, -pace, Input(inflow))
        system.add(inflow, pace, Input(signal, 0))
        system.add(system.variable(memory=1 - pace), pace, Input(inflow, 0, Curve.SATURATING, dice.scale(0.05, 0.4)))
    pairs = dice.wiring(size.variables, dice.pick(0, 0, 0.15, 0.4), (0.8, 2))
    coupling, strength, positive = np.zeros((size.variables,) * 2), dice.between(0.25, 0.6), dice.pick(1, 1, 0.8)
    for pair in pairs:
        coupling[pair] = dice.sign(positive) * strength * dice.between(0.6, 1.4)
    coupling /= max(np.abs(np.linalg.eigvals(coupling)).max() / 0.8, 1)
    for cause, effect in pairs:
        system.add(neurons[effect], leak * coupling[cause, effect], Input(neurons[cause]))
    return system


def _sampled(dice: Dice, size: Size, fastest: float, is_pushed: bool) -> System:
    """An empty system for states that leak up to `fastest` a row. Runs that start with a push are short."""
    stride = min(max(ceil(fastest / _LONGEST_STEP), 3), 2 * _MOST_STRIDE)
    if is_pushed:
        return System(*dice.runs(size.rows, 10 + size.longest_lag, 50), stride, burn_in=0, averaged=0.1)
    return System(1, size.rows, stride, burn_in=60, averaged=0.4)
