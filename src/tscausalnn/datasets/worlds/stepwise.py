"""Worlds that move one row at a time."""

from dataclasses import replace

import numpy as np

from tscausalnn.datasets.worlds.draws import NOISES, Dice, Size
from tscausalnn.datasets.worlds.solver import Curve
from tscausalnn.datasets.worlds.system import Input, System, standard

_BENT = (Curve.SATURATING, Curve.VEE, Curve.WAVE, Curve.BELL, Curve.HINGE, Curve.STEP, Curve.SQUARE)
_FEEDBACK_SWEEPS = 8


def structural(dice: Dice, size: Size) -> System:
    """Curves, products and drifting links, each at one lag, with feedback within a step in some."""
    system = _with_own_pasts(dice, size)
    same_step, bent = dice.pick(0, 0, 0.3, 0.3, 0.3, 0.6, 1), dice.pick(0, 0, 0.5, 0.5, 1)
    products, drifting = dice.pick(0, 0, 0, 0, 0.4), dice.pick(0, 0, 0, 0, 0.5)
    strength, has_feedback = (
        dice.pick(dice.scale(0.15, 0.5), dice.between(0.3, 0.7), dice.scale(0.4, 2)),
        dice.chance(0.1),
    )
    system.sweeps = _FEEDBACK_SWEEPS if has_feedback else 1
    inputs: list[list[Input]] = [[] for _ in system.read]
    for cause, effect in dice.wiring(size.variables, 0.5 if has_feedback else dice.pick(0, 0, 0.1, 0.3)):
        is_instant = dice.chance(0.8 if has_feedback else same_step) and (cause < effect or has_feedback)
        curve = dice.pick(*_BENT) if dice.chance(bent) and not has_feedback else Curve.CAPPED
        lag = 0 if is_instant else dice.whole(1, size.longest_lag)
        inputs[effect].append(standard(system.read[cause], lag, curve, dice.between(-0.5, 0.5)))
    for effect, own in zip(system.read, inputs, strict=True):
        while own:
            first, partner = own.pop(), None
            if own and dice.chance(products):
                partner = own.pop()._replace(curve=dice.pick(Curve.CAPPED, Curve.SATURATING))
                first = first._replace(curve=Curve.CAPPED)
            weight = dice.sign() * dice.between(0.5, 1.4) * (min(strength, 0.45) if has_feedback else strength)
            system.add(effect, weight, first, partner, dice.course(system.shape) if dice.chance(drifting) else None)
    return system


def textbook(dice: Dice, size: Size) -> System:
    """A structural world that is measured without any fault."""
    return replace(structural(dice, size), noisy=0, faulty=False)


def feedback(dice: Dice, size: Size) -> System:
    """Pairs that settle with each other within a step, as price and quantity do, among links that run one way."""
    system = System(1, size.rows, has_lags=True, noisy=0.1, sweeps=2 * _FEEDBACK_SWEEPS)
    kind, positive = dice.pick(*NOISES, "skewed", "skewed"), dice.pick(0.5, 1)
    for _ in range(size.variables):
        system.variable(dice.noise(system.shape, kind) * dice.scale(0.7, 1.4), memory=dice.between(0, 0.6))
    for cause, effect in sorted({tuple(sorted(pair)) for pair in dice.wiring(size.variables, degrees=(0.8, 1.6))}):
        ends, state = (
            dice.pick((cause, effect), (effect, cause)),
            dice.pick("mutual", "mutual", "now", "later", "later"),
        )
        lag = dice.whole(1, size.longest_lag) if state == "later" else 0
        for source, sink in [ends, ends[::-1]][: 2 if state == "mutual" else 1]:
            system.add(sink, dice.sign(positive) * dice.between(0.2, 0.6), Input(source, lag))
    return system


def spread(dice: Dice, size: Size) -> System:
    """Faint links that last for several lags, alike in all pairs or each with a delay and a decay of its own."""
    system, strength = _with_own_pasts(dice, size), dice.scale(0.1, 0.6)
    is_alike, positive, first = dice.chance(0.4), dice.pick(0.5, 0.8, 1), dice.pick(0, 1, 1)
    decay, bent = dice.pick(1, dice.between(0.4, 1)), dice.pick(0, 0, 0.4)
    for cause, effect in dice.wiring(size.variables, dice.pick(0, 0, 0.3)):
        lags = np.arange(first if cause < effect else 1, size.longest_lag + 1)
        if not is_alike:
            lags, decay = lags[dice.whole(0, len(lags) // 2) :][: dice.whole(1, 5)], dice.between(0.4, 1.2)
        profile = decay ** np.arange(len(lags))
        weights = dice.sign(positive) * strength * dice.between(0.7, 1.3) * profile / np.linalg.norm(profile)
        curve = dice.pick(*_BENT) if dice.chance(bent) else Curve.CAPPED
        for lag, weight in zip(lags.tolist(), weights, strict=True):
            system.add(system.read[effect], weight, standard(system.read[cause], lag, curve))
    return system


def sharp(dice: Dice, size: Size) -> System:
    """Curves that far outweigh the noise, often at two lags of one pair, in records that show every misfit."""
    system = System(1, size.rows, has_lags=True, noisy=0.05)
    shape, kind, strength = system.shape, dice.pick(*NOISES), dice.scale(1, 12)
    for _ in range(size.variables):
        season = dice.chance(0.25) * dice.scale(1, 15) * dice.season(shape, dice.scale(10, 100))
        system.variable(dice.noise(shape, kind) + season, memory=dice.pick(0, dice.between(0, 0.6)))
    pairs = dice.wiring(size.variables, degrees=(0.8, 2)) + [(i, i) for i in system.read if dice.chance(0.4)]
    curves = dice.pick(_BENT, (dice.pick(*_BENT),))
    for cause, effect in pairs:
        first = dice.whole(cause >= effect, dice.pick(1, size.longest_lag))
        for lag in sorted({first, dice.pick(first, dice.whole(cause >= effect, size.longest_lag))}):
            curve = Input(cause, lag, dice.pick(*curves), dice.scale(0.7, 3), dice.between(-1, 1), is_standard=True)
            system.add(effect, dice.sign() * dice.scale(0.3, 1.5) * (strength if cause < effect else 1), curve)
    return system


def instant(dice: Dice, size: Size) -> System:
    """Nothing remembers its past, and most links take no time, so only colliders, curves and skew can orient them."""
    system, kind = System(1, size.rows, has_lags=True, noisy=0.1), dice.pick(*NOISES)
    for _ in range(size.variables):
        system.variable(dice.noise(system.shape, kind))
    bent, lagged = dice.pick(0, 0.5, 1), dice.pick(0, 0, 0.4)
    for cause, effect in sorted({tuple(sorted(pair)) for pair in dice.wiring(size.variables, degrees=(0.7, 2))}):
        lag = dice.whole(1, size.longest_lag) * dice.chance(lagged)
        curve = dice.pick(Curve.SATURATING, dice.pick(*_BENT)) if dice.chance(bent) else Curve.LINE
        system.add(effect, dice.sign() * dice.scale(0.3, 2), standard(cause, lag, curve))
    return system


def prices(dice: Dice, size: Size) -> System:
    """Random walks, often of logarithms. A little of one's step may reach another some steps later."""
    system, kind = System(1, size.rows, has_lags=True, noisy=0.05), dice.pick("normal", "heavy")
    steps = [system.state(dice.noise(system.shape, kind), of=i) for i in range(size.variables)]
    walks = [system.state(of=i, memory=1) for i in range(size.variables)]
    curve, unit = dice.pick(Curve.LINE, Curve.EXPONENTIAL), dice.scale(0.1, 1) / np.sqrt(size.rows)
    for step, walk in zip(steps, walks, strict=True):
        system.add(walk, 1, Input(step, 0))
        system.add(system.variable(), 1, Input(walk, 0, curve, unit))
    for cause, effect in dice.wiring(size.variables, degrees=(0.15, 1)):
        lag = dice.whole(1, size.longest_lag)
        system.add(walks[effect], dice.sign(0.7) * dice.scale(0.1, 0.6), Input(steps[cause], lag))
    return system


def faint(dice: Dice, size: Size) -> System:
    """Links so slight that only a long record shows them, among strong ones in some."""
    system, strong = _with_own_pasts(dice, size), dice.pick(0, 0, 0.5)
    for cause, effect in dice.wiring(size.variables, dice.pick(0, 0.2)):
        weight = dice.between(0.3, 0.8) if dice.chance(strong) else dice.scale(3, 20) / np.sqrt(size.rows)
        lag, curve = dice.whole(cause > effect, size.longest_lag), dice.pick(Curve.CAPPED, dice.pick(*_BENT))
        system.add(system.read[effect], dice.sign() * weight, standard(system.read[cause], lag, curve))
    return system


def unrelated(dice: Dice, size: Size) -> System:
    """No link at all: only memory, walks, trends and seasons, and shared shocks in some."""
    return _with_own_pasts(dice, size, walks=dice.pick(0, 0.3, 1), timed=0.5)


def markets(dice: Dice, size: Size) -> System:
    """Returns or prices with common factors and spells of volatility. One asset's news may reach another late."""
    system = System(1, size.rows, has_lags=True, noisy=0.1)
    kind, shape = dice.pick("normal", "heavy"), system.shape
    volatility = np.exp(dice.pick(0, 0.3, 0.6) * dice.smooth(shape, dice.scale(20, 200)))
    factors = [
        system.state(volatility * dice.noise(shape, kind), memory=dice.between(-0.1, 0.3))
        for _ in range(dice.pick(0, 1, 1, 2, 3, 4))
    ]
    news = [system.state(volatility**0.5 * dice.noise(shape, kind), of=i) for i in range(size.variables)]
    are_prices, weight, memory = dice.chance(0.35), dice.scale(0.3, 3), dice.pick(0, 0, 0.4)
    for own in news:
        asset = system.variable(memory=1.0 if are_prices else dice.between(0, memory))
        system.add(asset, 1, Input(own, 0))
        for rank, factor in enumerate(factors):
            system.add(asset, weight * dice.rng.normal(0 if rank else 1, 0.4), Input(factor, 0))
    strength, causes = dice.scale(0.15, 1), news if are_prices or dice.chance(0.6) else system.read
    for cause, effect in dice.wiring(size.variables, degrees=(0.4, 2)):
        lag = dice.whole(1, size.longest_lag)
        system.add(
            system.read[effect], dice.sign(0.7) * strength * dice.between(0.5, 1.4), standard(causes[cause], lag)
        )
    return system


def business(dice: Dice, size: Size) -> System:
    """Sales, traffic or output: growth, and a sharp calendar pattern that all share and that may grow with them."""
    system = System(1, size.rows, has_lags=True, noisy=0.15)
    shape, period, count = system.shape, dice.pick(4, 7, 12, 12, 24), size.variables
    cells = dice.rng.normal(size=period)
    pattern = (
        dice.scale(1, 12) * dice.pick(cells, np.sign(cells), 2.0 * (cells == cells.max()))[np.arange(shape[1]) % period]
    )
    growth, unit, walks = dice.pick(0, 1, 1) * dice.scale(0.2, 2), dice.scale(0.005, 0.05), dice.pick(0, 0, 0.5, 1)
    deviations = [
        system.state(dice.noise(shape), of=i, memory=1 if dice.chance(walks) else dice.between(0.2, 0.9))
        for i in range(count)
    ]
    for cause, effect in dice.wiring(count, degrees=(0.2, 1.5)):
        lag = dice.whole(cause > effect, size.longest_lag)
        system.add(deviations[effect], dice.sign(0.7) * dice.scale(0.15, 0.7), standard(deviations[cause], lag))
    output, variety = dice.pick(Curve.EXPONENTIAL, Curve.LINE), dice.pick(0, 0.5)
    for deviation in deviations:
        course = unit * pattern + growth * np.linspace(0, 1, shape[1])
        system.add(
            system.variable(course * (1 + variety * dice.between(-1, 1)), output=output), unit, Input(deviation, 0)
        )
    return system


def diary(dice: Dice, size: Size) -> System:
    """Many people, each with levels and strengths of their own, who rate on a short scale and share a passing mood."""
    system = System(*dice.runs(size.rows, 5 + size.longest_lag, 120), burn_in=20, has_lags=True)
    shape, variety, apart = system.shape, dice.between(0, 0.6), dice.between(0, 1)
    moods = [system.state(dice.noise(shape), memory=dice.between(0, 0.5)) for _ in range(dice.pick(0, 1, 1, 2))]
    temper, kind = dice.rng.normal(size=(system.runs, 1)), dice.pick(*NOISES)
    for _ in range(size.variables):
        level = apart * (dice.sign() * temper + dice.rng.normal(size=temper.shape)) / 2
        item = system.variable(level + dice.noise(shape, kind), memory=dice.between(0.05, 0.5))
        for mood in moods:
            system.add(item, dice.sign() * dice.between(0.1, 0.9), Input(mood, 0))
    same_step, strength = dice.pick(0, 0.3, 0.6), dice.scale(0.08, 0.35)
    for cause, effect in dice.wiring(size.variables, dice.pick(0, 0.3)):
        lag = 0 if cause < effect and dice.chance(same_step) else dice.pick(1, 1, size.longest_lag)
        own, weight = 1 + variety * dice.rng.normal(size=temper.shape), dice.sign(0.7) * dice.between(0.5, 1.5)
        system.add(system.read[effect], strength * weight, Input(system.read[cause], lag, Curve.CAPPED), course=own)
    return system


def events(dice: Dice, size: Size) -> System:
    """Rare events, flags and counts among ordinary series."""
    system, shape = System(1, size.rows, has_lags=True, noisy=0.1), (1, size.rows + System.burn_in)
    pairs, rare = dice.wiring(size.variables, degrees=(0.3, 1.5)), dice.scale(0.004, 0.1) + 4 / size.rows
    for variable in range(size.variables):
        kind = dice.pick("plain", "plain", "count", "flag", "rare", "rare")
        if kind == "rare" and all(effect != variable for _, effect in pairs):
            bursts = dice.bursts(shape, rare)
            system.variable(dice.pick(bursts, np.sign(bursts), bursts + 0.3 * dice.noise(shape)))
        elif kind in ("count", "flag"):
            output, memory = Curve.COUNT if kind == "count" else Curve.STEP, dice.pick(0, 0.1)
            system.variable(dice.noise(shape) + dice.between(-2, 1), output=output, memory=memory)
        else:
            system.variable(dice.noise(shape, dice.pick(*NOISES)), memory=dice.between(0, 0.8))
    for cause, effect in pairs:
        lag = dice.whole(cause > effect, size.longest_lag)
        system.add(effect, dice.sign(0.8) * dice.scale(0.2, 0.9), standard(cause, lag))
    return system


def passing(dice: Dice, size: Size) -> System:
    """Effects that last only as long as their cause, on top of noise with a memory. Some causes are rare and huge."""
    system = System(1, size.rows, has_lags=True, noisy=0.15)
    shape, pairs = system.shape, dice.wiring(size.variables, degrees=(0.5, 1.5))
    kind, same_step, rare = dice.pick(*NOISES), dice.pick(0, 0.5, 0.5, 1), dice.scale(0.004, 0.1) + 4 / size.rows
    for variable in range(size.variables):
        if dice.chance(0.4) and all(effect != variable for _, effect in pairs):
            bursts = dice.bursts(shape, rare)
            system.variable(dice.pick(bursts, np.sign(bursts), dice.switching(shape, 5, 5 / rare)))
        else:
            noise = system.state(dice.smooth(shape, dice.scale(0.5, 15), kind), of=variable)
            system.add(system.variable(), 1, Input(noise, 0))
    for cause, effect in pairs:
        lag = 0 if cause < effect and dice.chance(same_step) else dice.whole(1, size.longest_lag)
        weight = dice.sign(0.8) * (dice.scale(0.2, 4) if cause < effect else dice.scale(0.1, 0.4))
        system.add(system.read[effect], weight, standard(system.read[cause], lag, Curve.LINE))
    return system


def neighbours(dice: Dice, size: Size) -> System:
    """Stores under one sky: each takes its part of the same shocks and forgets it at its own pace. Few are linked."""
    system = System(1, size.rows, has_lags=True, noisy=0.2)
    shape, kind, loading = system.shape, dice.pick(*NOISES), dice.scale(0.4, 2)
    skies = [system.state(dice.noise(shape, kind)) for _ in range(dice.whole(1, 1 + size.variables // 4))]
    for _ in range(size.variables):
        store = system.variable(dice.noise(shape), memory=dice.between(0.2, 0.95))
        system.add(
            store, dice.sign(0.8) * loading * dice.between(0.6, 1.4) * dice.chance(0.8), Input(dice.pick(*skies), 0)
        )
    for cause, effect in dice.wiring(size.variables, degrees=(0.1, 1)):
        lag = dice.whole(cause > effect, size.longest_lag)
        system.add(system.read[effect], dice.sign(0.7) * dice.scale(0.2, 0.8), standard(system.read[cause], lag))
    return system


def population(dice: Dice, size: Size) -> System:
    """Species that grow in proportion to their number, and compete or prey, as in Ricker's (1954) model."""
    is_invasion = dice.chance(0.3)  # it starts far from any balance, and some species die out
    burn_in, noisy = (0, 0.25) if is_invasion else (100, 0.5)
    system = System(1, size.rows, dice.pick(1, 1, 1, 2), burn_in, has_lags=True, averaged=0, noisy=noisy)
    shape, growth = system.shape, dice.scale(0.02, 0.5) if is_invasion else dice.scale(0.1, 2.8)
    noise = dice.scale(0.02, 0.4) * (0.5 if is_invasion else 1)
    weather = [system.state(dice.smooth(shape, dice.scale(0.3, 5))) for _ in range(dice.pick(0, 0, 1))]
    logs, rates = [], [min(growth * dice.between(0.6, 1.4), 3.1) for _ in range(size.variables)]
    for i, rate in enumerate(rates):
        start, balance = (dice.between(-1, 2), dice.between(-0.5, 1.2)) if is_invasion else (0.0, 1)
        drive = rate * balance + noise * dice.noise(shape)
        logs.append(system.state(drive, of=i, memory=1, start=start, low=-8, high=4))
        system.add(logs[i], -rate, Input(logs[i], 1, Curve.EXPONENTIAL))
        for sky in weather:
            system.add(logs[i], noise * dice.between(0, 1.2), Input(sky, 0))
    curve = dice.pick(Curve.EXPONENTIAL, Curve.EXPONENTIAL, Curve.LINE)
    for log in logs:
        system.add(system.variable(), 1, Input(log, 0, curve))
    strength, is_food_web = dice.scale(0.08, 0.7), dice.chance(0.6)
    for cause, effect in dice.wiring(size.variables, dice.pick(0, 0.5, 1, 1), (0.6, 2)):
        sign = (1 if cause < effect else -1) if is_food_web else dice.sign(0.25)
        weight = sign * strength * dice.between(0.5, 1.5) * (2 * growth if is_invasion else np.clip(growth, 0.3, 1))
        system.add(logs[effect], weight, Input(logs[cause], dice.pick(1, 1, 1, size.longest_lag), Curve.EXPONENTIAL))
        system.shift(logs[effect], 0 if is_invasion else -weight)
    return system


def _with_own_pasts(dice: Dice, size: Size, walks: float = 0.0, timed: float = 0.2) -> System:
    """Variables with no link between them yet. Some share hidden drivers, a trend or a season."""
    runs = dice.runs(size.rows, 8 + size.longest_lag, 300) if dice.chance(0.1) else (1, size.rows)
    stride = dice.pick(2, 3) if dice.chance(0.08) else 1
    system = System(*runs, stride, 100 if runs[0] == 1 else 20, has_lags=True, averaged=0.6, noisy=0.25)
    shape, kind, is_unsteady = system.shape, dice.pick(*NOISES), dice.chance(0.15)
    wide, narrow = dice.pick(*[(0, 0)] * 7, (1, 0), (2, 0), (0, max(size.variables // 3, 1)), (0, 1))
    memory, delay = dice.pick(0, 0, dice.between(0, 0.9)), dice.pick(0, 0, 1)
    drivers = [
        system.state(np.sqrt(1 - memory**2) * dice.noise(shape, kind), memory=memory) for _ in range(wide + narrow)
    ]
    memories, deeper = (
        dice.pick((0.1, 0.7), (0.1, 0.7), (0.1, 0.7), (0, 0.95), (0.7, 0.97), (0, 0.2)),
        dice.pick(0, 0, 0.5),
    )
    period, is_timed, uneven = dice.scale(6, 100), dice.chance(timed), dice.pick(0, 0, 0.3, 0.8)
    walks = walks or dice.pick(*[0.0] * 12, 0.3)
    for _ in range(size.variables):
        drive = dice.noise(shape, kind) * np.exp(uneven * dice.rng.normal())
        if is_unsteady:
            drive *= np.exp(0.5 * dice.smooth(shape, shape[1] / dice.scale(3, 30)))
        if is_timed:
            trend = np.linspace(0, 1, shape[1]) ** dice.between(1, 2) * dice.rng.normal(0, 1.5)
            drive += dice.between(0, 1.5) * dice.season(shape, period) + trend
        own = 1.0 if dice.chance(walks) else dice.between(*memories) * dice.chance(0.93)
        node = system.variable(drive, memory=own)
        if dice.chance(deeper) and own < 1 and size.longest_lag > 1:
            system.add(node, dice.between(-0.9, 0.9) * (1 - own), Input(node, dice.whole(2, size.longest_lag)))
    for rank, driver in enumerate(drivers):
        count = max(round(size.variables * dice.between(0.5, 1)), 2) if rank < wide else dice.pick(2, 2, 3)
        for node in dice.rng.permutation(system.read)[:count].tolist():
            system.add(node, dice.sign(0.8) * dice.between(0.4, 1.4), Input(driver, dice.whole(0, delay)))
    return system
