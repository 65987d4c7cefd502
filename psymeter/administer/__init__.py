"""Plans presentations, asks, and reads replies into answers."""
