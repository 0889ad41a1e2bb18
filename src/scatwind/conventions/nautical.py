"""The units in which storms are reported, and their wind radii."""

KM_PER_NAUTICAL_MILE = 1.852
KNOTS_PER_M_S = 3.6 / KM_PER_NAUTICAL_MILE
THRESHOLDS_KT = (34, 50, 64)  # gale, storm and hurricane force
QUADRANTS = ("ne", "se", "sw", "nw")
