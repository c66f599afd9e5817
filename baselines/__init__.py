"""The attacks that LFAA is compared with, one file each."""
