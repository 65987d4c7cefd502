"""Item banks as data files, their forms and norms, and scoring. Knows no model."""
