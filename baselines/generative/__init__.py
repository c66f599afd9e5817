"""CDA and C-GSP, with the generators that ship for them and a loader for their authors' own."""
