"""Validated settings, and their translation into what the kernels read."""

from ebcost.spec.compile import compile_specs
from ebcost.spec.model import Protect, Spec
from ebcost.spec.priors import parse_prior

__all__ = ["Protect", "Spec", "compile_specs", "parse_prior"]
