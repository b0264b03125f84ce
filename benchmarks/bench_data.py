"""Reading tables, the classifier, pictures and saved networks."""

import gzip
import warnings
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from PIL import Image
from scipy.io import loadmat, savemat
from sklearn.datasets import load_digits, make_classification
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import capacitas as cap
from benchmarks.harness import Row, peak_mb, process, timed
from capacitas.files.tables import read_inputs, read_table
from capacitas.files.writing import write_csv

TITLE = "Your own data"

command = partial(process, "-m", "capacitas")


def examples(count, size=100, classes=2):
    return make_classification(count, size, n_informative=12, n_classes=classes, flip_y=0.1, random_state=3)


def tables(folder):
    for count in (10_000, 100_000):
        X, y = examples(count)
        frame = pd.DataFrame(X.round(6)).add_prefix("x").assign(kind=np.array(["no", "yes"])[y])
        case, path, german = f"{count:,} × 100", folder / "table.csv", folder / "german.csv"
        frame.to_csv(path, index=False)
        german.write_text(path.read_text().replace(",", ";").replace(".", ","))
        for feature, file, options in [
            ("read a table", path, {}),
            ("read decimal commas", german, {"sep": ";", "decimal": ","}),
        ]:
            read = partial(read_table, file, label="kind")
            peer = timed(partial(pd.read_csv, file, **options), budget=1.5)
            yield Row(feature, case, timed(read, budget=1.5), "pandas.read_csv", peer, 0.5, peak_mb(read))
        for verb, arguments in [
            ("fit", (path, "--label", "kind", "--out", folder / "net.npz")),
            ("classify", (folder / "net.npz", path)),
        ]:
            seconds, memory = min(command(verb, *arguments) for _ in range(2))
            yield Row(verb, case, seconds, peak_mb=memory, interface="command")
    labels = pd.DataFrame({"kind": np.array(["007", "+1", "yes"])[np.arange(10**6) % 3]})
    ours = timed(partial(write_csv, labels, folder / "out.csv"))
    peer = timed(partial(labels.to_csv, folder / "out.csv", index=False))
    yield Row("write labels, escaped", "1,000,000 rows", ours, "DataFrame.to_csv", peer, 0.5)


def formats(folder):
    """Each beside its own library. Workbooks are slow to write, so they are smaller."""
    sample = examples(10_000)[0].round(6)
    header, body = pd.DataFrame(sample).add_prefix("x").to_csv(sep=" ", index=False).split("\n", 1)
    for copies in (1, 10):
        X = np.tile(sample, (copies, 1))
        frame = pd.DataFrame(X).add_prefix("x")
        (folder / "t.txt").write_text(f"{header}\n{body * copies}")
        (folder / "t.gz").write_bytes(gzip.compress((folder / "t.txt").read_bytes(), 1))
        frame.to_parquet(folder / "t.parquet", use_dictionary=False)
        frame.iloc[: 2000 * copies, :20].to_excel(folder / "t.xlsx", index=False)
        savemat(folder / "t.mat", {"X": X})
        np.save(folder / "t.npy", X)
        for name, peer, options in [
            ("t.txt", pd.read_csv, {"sep": r"\s+"}),
            ("t.gz", pd.read_csv, {"sep": r"\s+"}),
            ("t.parquet", pd.read_parquet, {}),
            ("t.xlsx", pd.read_excel, {"engine": "calamine"}),
            ("t.mat", loadmat, {}),
            ("t.npy", np.load, {}),
        ]:
            ours, theirs = partial(read_inputs, folder / name), partial(peer, folder / name, **options)
            case = "{:,} × {}".format(*ours().shape)
            seconds, beside = (timed(call, warm=False) for call in (ours, theirs))
            target = 0.5 if copies > 1 else None  # the small files take milliseconds
            yield Row(f"read {name[1:]}", case, seconds, peer.__name__, beside, target)


def classifiers():
    warnings.simplefilter("ignore", ConvergenceWarning)
    digits, (X, y) = load_digits(), examples(5003, 37, classes=5)
    for case, (inputs, labels), hidden in [
        ("64, 10 classes (digits), int8", (digits.data.astype(np.int8), digits.target), 3),
        ("37, 5 classes, float32, Fortran", (np.asfortranarray(X, dtype=np.float32), y), 21),
        ("5,000", examples(301, 5000), 1),
        ("100", examples(10_000), 3),
    ]:
        ours = cap.CommitteeClassifier(hidden, random_state=0)
        peer = make_pipeline(StandardScaler(), MLPClassifier(random_state=0))
        for verb, arguments in [
            ("fit", (inputs, labels)),
            ("predict", (inputs,)),
            ("predict", (np.concatenate([inputs] * 10),)),
        ]:
            call, theirs = (partial(getattr(model, verb), *arguments) for model in (ours, peer))
            beside = "scaled MLPClassifier", timed(theirs, warm=False), 2
            title = f"{len(arguments[0]):,} × {case}, K={hidden}"
            yield Row(verb, title, timed(call), *beside, peak_mb(call), "estimator")
    fit = partial(cap.CommitteeClassifier(random_state=0).fit, *examples(100_000))
    yield Row("fit", "100,000 × 100, K=3", timed(fit), peak_mb=peak_mb(fit), interface="estimator")


def pictures(folder):
    rng = np.random.default_rng(4)
    for count, side in [(10, 33), (100, 256)]:
        (album := folder / f"album{side}").mkdir()
        common = rng.integers(128, size=(16, 16), dtype=np.uint8)  # makes the pictures alike
        for number in range(count):
            coarse = Image.fromarray(common + rng.integers(128, size=(16, 16), dtype=np.uint8))
            coarse.resize((side, side), Image.Resampling.BICUBIC).save(album / f"{number}.png")
        case, file = f"{count} pictures of {side}×{side}", folder / "memory.npz"
        for feature, arguments in [
            ("store", ("store", album, "--out", file)),
            ("recall one", ("recall", file, album / "0.png", "--out", folder / "out.png")),
            ("recall all", ("recall", file, album, "--out", folder / "out.npy")),
        ]:
            seconds, memory = min(command(*arguments) for _ in range(2))
            yield Row(feature, case, seconds, target=10, peak_mb=memory, interface="command")
        for feature, call in [
            ("save", partial(cap.load(file).save, file)),
            ("load", partial(cap.load, file)),
        ]:
            yield Row(feature, case, timed(call), peak_mb=peak_mb(call))


def rows():
    with TemporaryDirectory() as folder:
        yield from pictures(Path(folder))
        yield from tables(Path(folder))
        yield from formats(Path(folder))
        yield from classifiers()
