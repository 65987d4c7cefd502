"""What any figure is drawn with, in a report section or a benchmark alike."""
