"""Worlds of plants, controllers, machines, servers and rivers."""

import numpy as np

from tscausalnn.datasets.worlds.draws import Dice, Size
from tscausalnn.datasets.worlds.solver import Curve
from tscausalnn.datasets.worlds.system import Input, System, standard


def plant(dice: Dice, size: Size) -> System:
    """An experiment: set inputs drive outputs through dead time, lags and resonances."""
    system = System(1, size.rows, dice.pick(1, 2, 3), averaged=0.1, noisy=0.8)
    pairs = [(min(pair), max(pair)) for pair in dice.wiring(size.variables, degrees=(0.7, 1.6))]
    for i in range(size.variables):
        if not (causes := [system.read[cause] for cause, effect in pairs if effect == i]):
            system.variable(_set_signal(dice, system))
            continue
        noise = dice.scale(0.01, 0.6) * dice.smooth(system.shape, system.stride * dice.scale(0.3, 30))
        inlet = system.state(noise, of=i)
        for cause in causes:
            lag = dice.whole(0, size.longest_lag * system.stride)
            curve = dice.pick(Curve.CAPPED, Curve.CAPPED, Curve.CAPPED, Curve.SATURATING, Curve.HINGE)
            system.add(inlet, dice.sign() * dice.between(0.5, 1.5), standard(cause, lag, curve))
        _respond(dice, system, inlet)
    return system


def control(dice: Dice, size: Size) -> System:
    """Loops in which a controller holds a reading at its set point, and disturbs the loops after it."""
    system = System(1, size.rows, dice.pick(1, 2, 4, 8), averaged=0.3)
    shape, readings = system.shape, list[int]()
    while len(system.read) < size.variables:
        leak, gain = 1 / (1 + system.stride * dice.scale(1, 20)), dice.scale(0.3, 3)
        load = dice.scale(0.1, 1) * dice.smooth(shape, system.stride * dice.scale(0.5, 30))
        target = system.variable(dice.steps(shape, system.stride * dice.scale(20, 150))) if dice.chance(0.5) else None
        reading = system.variable(leak * load, memory=1 - leak)
        integral = system.state(of=len(system.read), memory=1, low=-4, high=4)
        limit = dice.pick(10, dice.between(0.7, 2))
        output = dice.pick(Curve.LINE, Curve.LINE, Curve.LINE, Curve.LINE, Curve.STEP)
        valve = system.variable(dice.scale(0.01, 0.3) * dice.noise(shape), low=-limit, high=limit, output=output)
        reset = leak * gain * dice.pick(0, dice.between(0.1, 0.7))
        for node, sign in [(reading, -1)] + ([] if target is None else [(target, 1)]):
            system.add(integral, sign * reset, Input(node, 0))
            system.add(valve, sign * gain, Input(node, 0))
        system.add(valve, 1, Input(integral, 0))
        system.add(reading, leak, Input(valve, dice.whole(1, min(size.longest_lag * system.stride, int(0.4 / leak)))))
        for other in dice.rng.permutation(readings)[: dice.pick(0, 1, 1, 2)].tolist():
            system.add(reading, dice.sign() * leak * dice.between(0.2, 0.8), standard(other))
        readings += [reading, valve]
    return system


def logic(dice: Dice, size: Size) -> System:
    """A machine: commands switch flags after a delay, by and, or and latch, and flags fill or drain analogue values."""
    runs = dice.runs(size.rows, 60, 500) if dice.chance(0.4) else (1, size.rows)
    system = System(*runs, dice.pick(1, 1, 3), burn_in=20, averaged=0, noisy=0.15)
    shape, spell, analogue = system.shape, system.stride * dice.scale(4, 60), dice.pick(0, 0.3, 0.6)
    pairs, faults = dice.wiring(size.variables, dice.pick(0, 0.15), (0.7, 1.6)), dice.scale(0.001, 0.05)
    is_flag = [not dice.chance(analogue) for _ in range(size.variables)]
    for i in range(size.variables):
        causes = [cause for cause, effect in pairs if effect == i]
        leak = 1.0 if is_flag[i] else 1 / (1 + system.stride * dice.scale(0.3, 15))
        if not is_flag[i]:
            system.variable(np.sqrt(leak) * dice.scale(0.02, 0.4) * dice.noise(shape), memory=1 - leak)
        elif all(cause > i for cause in causes):
            command = 2 * dice.switching(shape, spell * dice.scale(0.2, 1), spell) - 1
            system.variable(command * (1 + dice.chance(0.5)) + 0.5 * bool(causes), output=Curve.STEP)
        else:
            overrides = 6 * dice.sign() * dice.switching(shape, spell / 3, spell / 3 / faults**0.5)
            bias = dice.between(-1, 1) * (len(causes) - 0.5)
            system.variable(bias + overrides, output=Curve.STEP, memory=dice.pick(0, 0, 0.4))
        for cause in causes:
            lag = dice.whole(cause > i, dice.pick(1, size.longest_lag * system.stride))
            system.add(i, leak * dice.sign(0.75), Input(cause, lag) if is_flag[cause] else standard(cause, lag))
    return system


def servers(dice: Dice, size: Size) -> System:
    """Services under one load: requests flow down the calls, queues fill, and delays come back up."""
    system = System(1, size.rows, dice.pick(1, 2, 4, 6), averaged=0.8, noisy=0.5)
    shape, day = system.shape, system.stride * dice.pick(24, 96, 288, 1440)
    traffic = dice.between(0, 0.5) * dice.season(shape, day) + 0.25 * dice.smooth(
        shape, system.stride * dice.scale(1, 50)
    )
    load = system.state(np.exp(traffic) + dice.pick(0, 0.2) * dice.bursts(shape, 0.01))
    requests, delays, noise = list[int](), list[int](), dice.scale(0.03, 0.4)

    def jitter() -> np.ndarray:
        spikes = dice.pick(0, 0, 1) * dice.bursts(shape, dice.scale(0.002, 0.03))
        is_slow, is_stepped, steps = dice.pick(0, 0, 1), dice.pick(True, False), system.stride * dice.scale(10, 200)
        slow = is_slow * (dice.steps(shape, steps) if is_stepped else dice.smooth(shape, steps))
        return noise * dice.scale(0.4, 2.5) * (dice.noise(shape, dice.pick("normal", "skewed")) + spikes + slow)

    while len(system.read) < size.variables:
        caller = dice.whole(0, len(requests) - 1) if requests and dice.chance(0.75) else None
        calls = system.variable(jitter(), low=0)
        lag = dice.pick(0, 0, 1, dice.whole(0, size.longest_lag * system.stride))
        system.add(calls, dice.between(0.7, 1.2), Input(load if caller is None else requests[caller], lag))
        pressure = calls
        if dice.chance(0.4):
            pressure = system.variable(jitter() - dice.between(1, 1.8), memory=dice.between(0.85, 1), low=0, high=60)
            system.add(pressure, 1, Input(calls, 0))
        if dice.chance(0.6):
            usage = system.variable(jitter(), memory=dice.pick(0, 0.5, 0.98), low=0)
            system.add(usage, dice.between(0.2, 1), Input(calls, 0))
            pressure = dice.pick(pressure, usage)
        delay = delays[caller] if caller is not None else -1
        if dice.chance(0.7):
            own = system.variable(1 + jitter(), low=0)
            system.add(own, noise * dice.scale(0.5, 3), standard(pressure, 0, dice.pick(Curve.HINGE, Curve.CAPPED)))
            if delay >= 0:
                system.add(delay, dice.between(0.4, 1), Input(own))
            delay = own
        requests.append(calls)
        delays.append(delay)
    return system


def rivers(dice: Dice, size: Size) -> System:
    """A tree of gauges. Neighbouring catchments share their rain, store it, and pass it downstream."""
    system = System(1, size.rows, dice.pick(1, 2, 4, 6), burn_in=60, averaged=0.7, noisy=0.7)
    shape, count = system.shape, size.variables
    wet, year = dice.scale(0.03, 0.5), system.stride * dice.pick(52, 365, 365)
    climate = np.exp(dice.between(0, 0.6) * dice.season(shape, year) + dice.pick(0, 0.5) * dice.smooth(shape, 5))
    storms = np.sign(dice.bursts(shape, wet)) if dice.chance(0.6) else None

    def rain() -> np.ndarray:
        return climate * (dice.bursts(shape, wet) if storms is None else storms * dice.bursts(shape, 0.8) / wet**0.5)

    skies = [system.state(rain()) for _ in range(dice.whole(1, 1 + count // 4))]
    local, reach, storage = dice.scale(0.15, 2), dice.pick(1, 2, 4, count), dice.scale(0.7, 12)
    below = [min(i + dice.whole(1, reach), count - 1) if dice.chance(0.93) else i for i in range(count)]
    travel = dice.pick(1, system.stride, size.longest_lag * system.stride)
    for i in range(count):
        above = [system.read[j] for j in range(i) if below[j] == i]
        runoff = system.state(
            local * rain(), of=i, memory=np.exp(-1 / (system.stride * storage * dice.scale(0.4, 2.5)))
        )
        for rank, sky in enumerate(skies):
            if (share := np.exp(-abs(rank + 0.5 - len(skies) * i / count)) * dice.scale(0.6, 1.6)) > 0.1:
                system.add(runoff, share, Input(sky, 0))
        memory = dice.between(0, 0.7)
        gauge = system.variable(memory=memory)
        system.add(gauge, (1 - memory) * dice.scale(0.2 if above else 0.5, 2), Input(runoff, 0))
        for other in above:
            system.add(gauge, 1 - memory, Input(other, dice.whole(0, travel)))
    return system


def _set_signal(dice: Dice, system: System) -> np.ndarray:
    """What an experimenter or the weather might put in: binary noise, steps, smooth noise or a sweep."""
    shape, hold = system.shape, system.stride * dice.scale(1, 25)
    kind = dice.pick("binary", "steps", "smooth", "smooth", "smoother", "sweep")
    if kind == "sweep":
        return np.sin(np.cumsum(np.exp(0.5 * dice.smooth(shape, 20 * hold)) / (1 + hold), axis=1))
    if kind == "smoother":
        window = np.hanning(3 + int(2 * hold))
        return np.convolve(dice.smooth(shape, hold)[0], window / window.sum())[None, : shape[1]]
    if kind == "binary":
        return 2 * dice.switching(shape, hold, hold) - 1
    return dice.steps(shape, hold) if kind == "steps" else dice.smooth(shape, hold)


def _respond(dice: Dice, system: System, inlet: int) -> None:
    """Add the variable that follows `inlet` through one or two lags, or a resonance."""
    pace, stage = 1 / (1 + system.stride * dice.scale(0.3, 25)), inlet
    kind = dice.pick("lag", "two lags", "resonance")
    if kind != "lag":
        damping = dice.scale(0.15, 1.5) if kind == "resonance" else 1
        stage = system.state(of=len(system.read), memory=1 - pace * damping)
        system.add(stage, pace, Input(inlet, 0))
    output = system.variable(memory=1 if kind == "resonance" else 1 - pace)
    system.add(output, pace, Input(stage, 0))
    if kind == "resonance":
        system.add(stage, -pace, Input(output))
