"""HeartBench (arXiv:2512.21849): one reply to a frozen conversation, judged against a weighted rubric."""

from psymeter.benchmarks.heartbench.protocol import HeartBench

__all__ = ["HeartBench"]
