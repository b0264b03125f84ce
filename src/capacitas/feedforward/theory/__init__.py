"""Statistical mechanics of feedforward machines. `levels` lists the theories."""
