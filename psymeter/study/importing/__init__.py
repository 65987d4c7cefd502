"""Making a study from replies that were gathered elsewhere."""
