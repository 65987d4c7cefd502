"""From a score back to the cases or items behind it."""
