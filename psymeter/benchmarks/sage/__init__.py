"""SAGE (arXiv:2505.02847): a simulated person with a hidden intention appraises each reply, and then speaks."""

from psymeter.benchmarks.sage.protocol import Sage

__all__ = ["Sage"]
