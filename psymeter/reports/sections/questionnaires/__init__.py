"""The parts of a report on instruments that subjects answered."""
