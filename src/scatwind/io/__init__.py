"""Reading and writing files. Each format keeps its quirks in its own module, and no wind is computed here."""
