"""Designs and personas: from the subjects that a plan names to all those that it means."""
