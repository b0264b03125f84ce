"""Perceptrons and two-layer machines: models, theory, learners and observables."""
