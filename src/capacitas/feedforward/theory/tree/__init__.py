"""Machines whose units read separate inputs: their capacity and state, symmetric and broken."""
