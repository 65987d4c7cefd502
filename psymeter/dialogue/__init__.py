"""Dialogue benchmarks: one conversation loop, one judge panel, and a module for each benchmark."""
