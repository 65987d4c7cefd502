"""Levels of emotional awareness: an ability test whose free-text answers a judge gives a level."""

from psymeter.benchmarks.awareness.protocol import Awareness

__all__ = ["Awareness"]
