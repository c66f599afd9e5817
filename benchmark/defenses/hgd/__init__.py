"""HGD: four denoisers, each with a classifier of its own."""
