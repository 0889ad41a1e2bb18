"""Tables of numbers: CSV as spreadsheets save it, and model functions."""
