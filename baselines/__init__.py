"""The seven attacks that the LFAA paper compares itself with, one file each."""
