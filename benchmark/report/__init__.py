"""One model of a table, and a view of it for each format. Imports no torch."""
