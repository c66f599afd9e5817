"""The kinds of work that are stored, reused and resumed."""
