"""What every format needs: whole writes, packed content, listings, limits, and the C libraries' locks."""
