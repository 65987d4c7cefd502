"""The parts of a report that serve every dialogue benchmark."""
