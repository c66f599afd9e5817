"""Victims that are classifiers with something in front, one file for each."""
