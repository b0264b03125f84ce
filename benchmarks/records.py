"""The tables of docs/records.md: ``python -m benchmarks.records``. A second run resumes the first."""

import argparse

import capacitas as cap
from benchmarks.rounded_adam import RoundedAdam

TREE = cap.Committee(hidden=3)
MACHINES = (
    ("tree, K=3", TREE, 900),
    ("tree, K=5", cap.Committee(hidden=5), 900),
    ("full, K=3", cap.Committee(hidden=3, wiring="full"), 200),
    ("full, K=9", cap.Committee(hidden=9, wiring="full"), 100),
    ("parity tree, K=3", cap.Parity(hidden=3), 600),
    ("binary perceptron", cap.Perceptron(weight_type="binary"), 1001),
    ("tree, K=3", TREE, 300),
    ("tree, K=3", TREE, 2700),
)
LONG = (  # with the steps and the most sets
    ("tree, K=3", TREE, 2700, 30_000, 64),
    ("tree, K=5", cap.Committee(hidden=5), 1500, 50_000, 64),
    ("full, K=3", cap.Committee(hidden=3, wiring="full"), 400, 50_000, 72),
    ("full, K=9", cap.Committee(hidden=9, wiring="full"), 160, 50_000, 48),
    ("binary perceptron", cap.Perceptron(weight_type="binary"), 1001, 300_000, 112),
)
FIXED = {"readout": "fixed", "intercept": False}
NETWORKS = (
    ("ReLU tree, fixed, K=4", cap.TwoLayer(4, wiring="tree", **FIXED), 400),
    ("ReLU tree, fixed, K=10", cap.TwoLayer(10, wiring="tree", **FIXED), 400),
    ("ReLU, full, fixed, K=8", cap.TwoLayer(8, **FIXED), 50),
    ("ReLU, full, learned, K=8", cap.TwoLayer(8), 50),
    ("tanh, full, learned, K=8", cap.TwoLayer(8, "tanh"), 50),
    ("perceptron, {0, 1}", cap.Perceptron(weight_type=cap.Levels((0, 1))), 450),
    ("perceptron, ternary", cap.Perceptron(weight_type="ternary"), 450),
    ("perceptron, 2 bits", cap.Perceptron(weight_type=cap.Levels(bits=2)), 450),
    ("non-negative sign tree, K=3", cap.Committee(3, weight_type="non-negative"), 450),
)
LEARNERS = {
    "anneal": cap.Anneal(steps=10_000),
    "ala": cap.ALA(),
    "lla": cap.LLA(),
    "backprop": cap.Backprop(),
}


def cell(model, size, learner, seed, most=(200, 60), **running):
    """The load per weight at which half the sets are solved, with the number of sets tried."""
    if learner.obstacle(model.machine):
        return "–"
    ours = isinstance(learner, cap.Anneal)
    if size > 2000 and not ours:
        return "not run"
    result = cap.measure(
        model,
        size,
        learner=learner,
        patterns=cap.Patterns(kind="binary") if model.machine.weight_type == "binary" else None,
        precision=(0.005 if ours else 0.02) * learner.typical_load(model.machine) * model.weights_per_input(),
        max_trials=most[0] if ours else most[1],
        seed=seed,
        **running,
    )
    return f"{result.estimate(per_weight=True)} ({result.trials})"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--learners", nargs="+", choices=[*LEARNERS, "rounded"])
    parser.add_argument("--networks", action="store_true", help="smooth units and constrained weights")
    parser.add_argument("--long", action="store_true", help="`anneal` with larger sizes and budgets")
    parser.add_argument("--results", default="records.db")
    parser.add_argument("--seed", type=int, default=1992)
    parser.add_argument("--workers", type=int)
    options = vars(parser.parse_args())
    names, rows, learners = options.pop("learners"), MACHINES, LEARNERS
    networks = options.pop("networks")
    if options.pop("long"):
        print("| Machine | N | Steps | `anneal` |\n|---|---|---|---|")
        for title, model, size, steps, most in LONG:
            found = cell(model, size, cap.Anneal(steps=steps), most=(most,), **options)
            print(f"| {title} | {size} | {steps:,} | {found} |", flush=True)
        return
    if networks:
        rows, options["most"] = NETWORKS, (96, 44)
        learners = {
            "anneal": LEARNERS["anneal"],
            "backprop": cap.Backprop(steps=10_000),
            "rounded": RoundedAdam(),
        }
    names = [name for name in names or learners if name in learners]
    print("| Machine | N |", " | ".join(f"`{name}`" for name in names), "|")
    print("|---" * (2 + len(names)) + "|")
    for title, model, size in rows:
        fewer = {"most": (40,)} if size > 2000 else {}
        cells = [cell(model, size, learners[name], **options | fewer) for name in names]
        print(f"| {title} | {size} |", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()
