"""The map to pan and zoom: one HTML file that holds its cells, its coasts and Bokeh's script.

Python packs the cells as small integers. The scripts in `page/` unpack them, and after each move give Bokeh
one image and the barbs that fit. So a move costs about the same for a day of passes as for one.
"""
