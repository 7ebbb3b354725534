"""Working out a file's shape and the roles of a table's columns, from their first rows."""
