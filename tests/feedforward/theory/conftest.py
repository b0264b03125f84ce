from dataclasses import replace

import pytest


@pytest.fixture(scope="session")
def as_table():
    """A goal as a truth table, so that the general methods can check the special ones."""

    def general(goal):
        demands = (replace(d, needed=0, accepted=tuple(goal.accepted(d).ravel())) for d in goal.demands)
        return replace(goal, form="table", demands=tuple(demands))

    return general
