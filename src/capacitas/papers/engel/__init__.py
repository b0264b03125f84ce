"""Engel, Köhler, Tschepke, Vollmayr and Zippelius (1992), on two-layer networks."""

from capacitas.papers.engel import (
    capacities,
    correlations,
    fields,
    formulas,
    geometry,
    learners,
    overlaps,
    sequential,
    symmetric,
)
from capacitas.papers.exhibit import Paper

PAPER = Paper(
    "engel",
    "Engel, Köhler, Tschepke, Vollmayr and Zippelius (1992)",
    "Storage capacity and learning algorithms for two-layer neural networks",
    (
        geometry.FIG_1,
        symmetric.FIG_2,
        symmetric.FIG_3,
        geometry.FIG_4,
        formulas.NUMBERS,
        sequential.FIG_5,
        sequential.FIG_6,
        sequential.FIG_7,
        fields.FIG_8,
        fields.FIG_9,
        capacities.FIG_10,
        capacities.FIG_11,
        capacities.FIG_12,
        correlations.FIG_13,
        correlations.FIG_14,
        overlaps.FIG_15,
        overlaps.FIG_16,
        learners.LEARNERS,
    ),
    "A committee machine has N inputs and K hidden units, and answers with their majority. It must give each "
    "of p random patterns a random label. In a tree each unit reads its own block of the inputs, and with "
    "full wiring all of them. Replica symmetry is the simplest theory of the capacity, and one step of "
    "symmetry breaking its first correction. The overlap q is the cosine between two solutions. ALA "
    "(adaptive least action) and LLA (linear least action) are the paper's learners, and a smaller ε makes "
    "them try for longer. Anneal is the learner of capacitas.",
)
