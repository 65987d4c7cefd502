"""Whether a scale measures something in a sample of respondents, be they people or one model's personas."""
