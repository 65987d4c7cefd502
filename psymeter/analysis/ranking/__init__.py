"""Which subject is best, and which others still may be."""
