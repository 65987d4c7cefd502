"""Tests with right answers: their items, their arithmetic, and those that are published."""
