"""The further outputs that a batch can keep: each is made from the tree's products, and follows them.

`target` is the seam, `kinds` lists those that the settings switch on, and `upkeep` makes what is out of date.
"""
