"""Seeded trials, the 50% estimate, studies, the result store and finite-size scaling."""
