"""Product designs: risk against the paper's rule and bound, and speed in Python and at the command line."""

import shutil
import sys
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.harness import EBCOST, command_seconds, seconds, show
from ebcost import ProductDesign, sweep
from ebcost.resources import data_folder
from tests.product.systems import beta, carry_out, draw_means, draw_totals, gamma, life, normal, systems

PILOTS = 100_000


def assorted(count, rng):
    """Components of every family, no two alike, with means near 1."""
    weight, cost = rng.uniform(20, 200, count), 1e-6 * rng.uniform(0.3, 3, count)
    kinds = (
        lambda r, c: beta(r, 1.5, c),
        lambda r, c: gamma(r, r, c),
        lambda r, c: normal(1, r**-0.5, 1, c),
        lambda r, c: life(r, r, c),
    )
    return [kinds[i % 4](weight[i], cost[i]) for i in range(count)]


def risks():
    for rule in ("exact", "paper"):
        design = ProductDesign([beta(1, 1, 1e-8)] * 2, rule)
        show(f"two Beta(1, 1), c = 1e-8: {rule} / bound", design.risk / design.bound, at_least=0.98, at_most=1.02)
    show("two Beta(1, 1), c = 1e-8: best single stage / bound", design.single_stage.risk / design.bound)
    exact, paper = (ProductDesign([beta(9, 1, 1e-3)] * 4, rule) for rule in ("exact", "paper"))
    show("four Beta(9, 1), c = 1e-3: exact / paper", exact.risk / paper.risk, at_most=0.55)

    excess = []
    for components in systems(1).values():
        vary = {"cost": [1e-1, 1e-2, 1e-3, 1e-5, 1e-7]}
        table = sweep({"replicates": 40_000, "product": {"components": components}, "vary": vary})
        risk, error = (table.pivot(index="cost", columns="rule", values=name) for name in ("risk", "risk_se"))
        for rival in ("paper", "single"):
            excess += list(
                (risk["exact"] - risk[rival]) / (np.hypot(error["exact"], error[rival]) + 1e-9 * risk[rival])
            )
    show("25 simulated systems: exact's worst excess over paper or single", max(excess), "s.e.", at_most=3)


def coverage():
    components = systems(1e-3)["mixed"]
    design = ProductDesign(components)
    truth, sizes, total = carry_out(design, components, 10_000, seed=1)
    estimate = design.estimate(sizes, total)
    covered = {
        "interval": (estimate.lower <= truth) & (truth <= estimate.upper),
        "bound": estimate.lower_bound <= truth,
    }
    for name, hits in covered.items():
        show(
            f"mixed system, 10,000 simulated rounds: coverage of the {name}", hits.mean(), at_least=0.943, at_most=0.957
        )


def design_speed(rng):
    def designed(components, budget=None):
        design = ProductDesign(components, budget=budget)
        found = draw_totals(components, draw_means(components, 1, rng), design.pilot, rng)
        return design.totals(design.pilot, found), design.risk

    for count in (4, 50, 500):
        components = assorted(count, rng)
        budget = ProductDesign(components).single_stage.n @ [one["cost"] for one in components] / 2
        for name, limit in (("", None), (", within a budget", budget)):
            taken = seconds(partial(designed, components, limit), 2)
            show(f"{count} components{name}: pilot, top-up and risk", taken, "s", at_most=1 if count == 50 else None)


def totals_speed(rng):
    for count in (4, 50):
        components = assorted(count, rng)
        exact, paper = ProductDesign(components), ProductDesign(components, "paper")
        found = draw_totals(components, draw_means(components, PILOTS, rng), paper.pilot, rng)
        taken = [seconds(partial(design.totals, paper.pilot, found), 2) for design in (exact, paper)]
        show(f"{count} components: exact totals of 100,000 pilots", taken[0], "s")
        show(f"{count} components: the same / the paper's closed form", taken[0] / taken[1], "×")


def command_speed():
    with TemporaryDirectory() as folder:
        site = shutil.copytree(data_folder() / "sample", Path(folder, "site"))
        command_seconds(EBCOST, "ingest", site, repeats=1)
        imports = command_seconds(sys.executable, "-c", "import pandas, scipy.stats")
        show("ebcost design / importing pandas and scipy.stats", command_seconds(EBCOST, "design", site) / imports, "×")


if __name__ == "__main__":
    risks()
    coverage()
    design_speed(np.random.default_rng(2))
    totals_speed(np.random.default_rng(3))
    command_speed()
