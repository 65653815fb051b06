"""How a model meets Keras: the training loop, the full-batch step and early stopping."""
