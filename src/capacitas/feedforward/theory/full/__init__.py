"""The committee whose units all read the same inputs, in replica symmetry."""
