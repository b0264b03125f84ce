"""The tables of docs/records.md: ``python -m benchmarks.records``. A second run resumes the first."""

import argparse

import capacitas as cap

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
LEARNERS = {
    "anneal": cap.Anneal(steps=10_000),
    "ala": cap.ALA(),
    "lla": cap.LLA(),
    "backprop": cap.Backprop(),
}


def cell(model, size, learner, seed, **running):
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
        max_trials=(40 if size > 2000 else 300) if ours else 60,
        seed=seed,
        **running,
    )
    return f"{result.estimate(per_weight=True)} ({result.trials})"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--learners", nargs="+", choices=LEARNERS, default=list(LEARNERS))
    parser.add_argument("--results", default="records.db")
    parser.add_argument("--seed", type=int, default=1992)
    parser.add_argument("--workers", type=int)
    options = vars(parser.parse_args())
    names = options.pop("learners")
    print("| Machine | N |", " | ".join(f"`{name}`" for name in names), "|")
    print("|---" * (2 + len(names)) + "|")
    for title, model, size in MACHINES:
        cells = [cell(model, size, LEARNERS[name], **options) for name in names]
        print(f"| {title} | {size} |", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()
