"""A benchmark in CompanionBench's style (arXiv:2608.02046): a persona holds disclosures back behind a gate."""

from psymeter.benchmarks.companion.protocol import Companion

__all__ = ["Companion"]
