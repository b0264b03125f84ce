"""Statistical mechanics of attractor networks. `levels` lists the theories."""
