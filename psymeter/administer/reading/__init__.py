"""Reading what a model wrote into answers, preferring no answer to a wrong one."""
