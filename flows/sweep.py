"""The entry point of the on-demand sweep deployment."""

from ebcost.flows.sweep import sweep

__all__ = ["sweep"]
