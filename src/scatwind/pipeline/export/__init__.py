"""Products in the forms that other tools take: tables of winds, thinned or averaged, and Zarr."""
