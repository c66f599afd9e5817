"""Generator architectures: the paper's network, and a tiled texture."""
