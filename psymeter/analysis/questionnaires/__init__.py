"""From answer sheets to scores, and to tables of items and runs."""
