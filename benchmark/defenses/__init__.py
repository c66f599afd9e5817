"""Defenses, one file for each. A defense transforms an image before a classifier sees it."""
