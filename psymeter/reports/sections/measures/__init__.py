"""What a report says of any measure, from its scores alone."""
