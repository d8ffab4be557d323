"""dirtygraph and latentgraph."""
