"""Annealed message passing: approximate message passing whose variance is driven down a schedule."""

from capacitas.feedforward.learners.anneal.learner import Anneal
from capacitas.feedforward.learners.anneal.soft import soft_fit

__all__ = ["Anneal", "soft_fit"]
