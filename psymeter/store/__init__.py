"""The study folder: one SQLite file of requests and raw replies."""
