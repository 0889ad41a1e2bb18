"""Backscatter in any format, brought to the one swath schema. `opening` lists the readers."""
