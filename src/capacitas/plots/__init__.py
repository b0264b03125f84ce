"""Figures. Every function draws on an optional ``ax`` and returns it."""
