"""The parts of a report on whether self-report or ability predicts behaviour."""
