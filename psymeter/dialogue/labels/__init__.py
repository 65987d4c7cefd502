"""People's verdicts on a study's conversations, in the shape of the judges'."""
