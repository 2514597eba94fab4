"""Orchestration: the only package that imports Prefect. Importing any part of it applies ebcost's Prefect defaults."""

from ebcost.flows.environment import apply_defaults

apply_defaults()
