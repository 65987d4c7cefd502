"""A folder for each benchmark. Each registers itself, and no code outside its folder knows its name."""
