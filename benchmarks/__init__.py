"""Side-by-side timings. Each ``bench_*`` module has a ``TITLE`` and a generator ``rows()`` of `Row`."""
