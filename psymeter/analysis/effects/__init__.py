"""What each factor of a design does to each measure."""
