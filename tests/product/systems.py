"""Components to test with, and an account of their mathematics that shares no code with ebcost."""

import numpy as np


def beta(alpha, beta, cost, **keys):
    return {"family": "binomial", "prior": {"alpha": alpha, "beta": beta}, "cost": cost, **keys}


def gamma(shape, rate, cost, **keys):
    return {"family": "poisson", "prior": {"shape": shape, "rate": rate}, "cost": cost, **keys}


def normal(mean, sd, within_sd, cost, **keys):
    return {"family": "normal", "prior": {"mean": mean, "sd": sd, "within_sd": within_sd}, "cost": cost, **keys}


def life(shape, scale, cost, **keys):
    return {"family": "exponential", "prior": {"shape": shape, "scale": scale}, "cost": cost, **keys}


def systems(cost):
    """A system of each family, and a mixed one."""
    return {
        "binomial": [beta(9, 1, cost), beta(2, 3, 2 * cost)],
        "poisson": [gamma(3, 2, cost), gamma(6, 9, 3 * cost)],
        "normal": [normal(1, 0.5, 1, cost), normal(-0.5, 0.4, 0.7, cost)],
        "exponential": [life(9, 8, cost), life(12, 7, 2 * cost)],
        "mixed": [beta(9, 1, cost), gamma(6, 4, 2 * cost), normal(1, 0.3, 1, 0.7 * cost), life(10, 9, 5 * cost)],
    }


def mean_weight_k(component):
    """The prior's μ, r and K."""
    values = list(component["prior"].values())
    a, b = values[:2]
    match component["family"]:
        case "binomial":
            return a / (a + b), a + b, a * b / ((a + b) * (a + b + 1))
        case "poisson":
            return a / b, b, a / b
        case "normal":
            return a, values[2] ** 2 / b**2, values[2] ** 2
    return b / (a - 1), a - 1, b**2 / ((a - 1) * (a - 2))


def fixed_risk(components, sizes):
    """Π S − Π (S − K / (r + m)) + Σ c m, as it is written."""
    mean, weight, k = map(np.array, zip(*map(mean_weight_k, components), strict=True))
    square = mean**2 + k / weight
    return square.prod() - (square - k / (weight + sizes)).prod(axis=-1) + sizes @ costs(components)


def costs(components):
    return np.array([component["cost"] for component in components])


def draw_means(components, count, rng):
    def draw(component):
        a, b = list(component["prior"].values())[:2]
        if component["family"] == "binomial":
            return rng.beta(a, b, count)
        if component["family"] == "normal":
            return rng.normal(a, b, count)
        return rng.gamma(a, 1 / b, count) ** (1 if component["family"] == "poisson" else -1)

    return np.column_stack([draw(component) for component in components])


def draw_totals(components, theta, sizes, rng):
    def draw(component, mean, n):
        match component["family"]:
            case "binomial":
                return rng.binomial(n, mean)
            case "poisson":
                return rng.poisson(n * mean)
            case "normal":
                return rng.normal(n * mean, np.sqrt(n) * component["prior"]["within_sd"])
        return rng.gamma(n, mean)

    sizes = np.broadcast_to(sizes, theta.shape)
    return np.column_stack([draw(*each) for each in zip(components, theta.T, sizes.T, strict=True)])


def carry_out(design, components, count, seed):
    """Both stages on simulated populations: the true products, the final sizes and the totals found."""
    rng = np.random.default_rng(seed)
    theta = draw_means(components, count, rng)
    first = draw_totals(components, theta, design.pilot, rng)
    sizes = design.totals(design.pilot, first)
    return theta.prod(axis=1), sizes, first + draw_totals(components, theta, sizes - design.pilot, rng)
