"""AnthroBench (arXiv:2502.07077): 14 human-like behaviours over five turns with a simulated user."""

from psymeter.benchmarks.anthrobench.protocol import AnthroBench

__all__ = ["AnthroBench"]
