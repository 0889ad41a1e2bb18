"""What users call: the stages joined, in memory or from files to files."""
