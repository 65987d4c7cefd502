"""A report's pages on populations of personas, and on whether the scales measure anything in them."""
