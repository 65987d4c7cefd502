"""Conversations that already happened: reading them, keeping them in a study, and putting them to judges."""
