"""What the first rows of a table show of its shape and its columns, for the library and for `pgsluice mine`.

The values say which readings are possible, and names choose among those. Else it raises `Ambiguous`.
"""
