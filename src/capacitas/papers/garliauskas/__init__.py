"""Garliauskas (2005), on nonlinear synapses and neurons in a Hopfield network."""

from capacitas.papers.exhibit import Paper
from capacitas.papers.garliauskas import capacity, currents, errors, mean_field, quoted, recall

PAPER = Paper(
    "garliauskas",
    "Garliauskas (2005)",
    "An influence of nonlinearities to storage capacity of neural networks",
    (
        currents.FIG_1,
        currents.FIG_2,
        mean_field.FIG_3,
        errors.FIG_4,
        errors.FIG_5,
        currents.FIG_6,
        recall.FIG_7,
        capacity.CAPACITY,
        quoted.NUMBERS,
    ),
    "A Hopfield network of N neurons stores p random patterns, and must settle into one from a damaged cue. "
    "The overlap m is 1 when it has the pattern exactly, and 0 for an unrelated state. The temperature T is "
    "the noise of the neurons. The paper asks whether more is stored with the nonlinear current of a synapse "
    "with NMDA receptors, or with neurons whose output falls again at large input.",
)
