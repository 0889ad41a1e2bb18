"""Taking the land's echo out of coastal σ0."""

#: A cell's correction reads this many rows on either side.
HALO_ROWS = 4
