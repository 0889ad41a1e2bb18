"""What the stages make, as files: Level 2, Level 3 and reports."""
