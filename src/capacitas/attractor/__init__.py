"""Hopfield networks and dense memories: models, rules, dynamics and theory."""
