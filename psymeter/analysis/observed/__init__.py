"""What subjects did in dialogues, as scores and tables. Names no benchmark."""
