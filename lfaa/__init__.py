"""LFAA: Crafting Transferable Targeted Adversarial Examples with Low-Frequency Perturbations."""
