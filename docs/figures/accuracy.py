"""Prints the table of accuracies in docs/your-data.md."""

import warnings

from sklearn.datasets import load_breast_cancer, load_digits, load_wine, make_circles, make_classification
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import RepeatedStratifiedKFold, cross_val_score
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import capacitas as cap

warnings.simplefilter("ignore", ConvergenceWarning)
DATA = {
    "breast cancer": load_breast_cancer(return_X_y=True),
    "wine": load_wine(return_X_y=True),
    "digits": load_digits(return_X_y=True),
    "synthetic, 20% of labels random": make_classification(2000, n_informative=8, flip_y=0.2, random_state=0),
    "one ring inside another": make_circles(1000, noise=0.08, factor=0.5, random_state=0),
}
CLASSIFIERS = [
    cap.CommitteeClassifier(random_state=0),
    make_pipeline(StandardScaler(), MLPClassifier(random_state=0)),
    make_pipeline(StandardScaler(), LogisticRegression()),
]
splits = RepeatedStratifiedKFold(n_splits=5, n_repeats=5, random_state=0)
for name, (X, y) in DATA.items():
    scores = [f"{cross_val_score(classifier, X, y, cv=splits).mean():.1%}" for classifier in CLASSIFIERS]
    print("|", " | ".join([name, f"{X.shape[0]:,} × {X.shape[1]}", *scores]), "|", flush=True)
