import numpy as np
import pytest

import capacitas as cap
from capacitas.core.patterns import Dataset
from capacitas.feedforward.task import LearningTask

TREE = cap.Committee(hidden=3)


def task(model=TREE, **fields):
    return LearningTask(model=model, patterns=model.ensemble(None), **fields)


def test_a_trial_scores_whether_a_fresh_set_is_stored():
    rng = np.random.default_rng(0)
    assert [task(learner="ala").trial(60, count, rng) for count in (40, 400)] == [1, 0]


def test_the_label_names_the_learner_and_its_changed_options():
    assert task(learner="lla:order=worst").label == "linear least action (order=worst)"


def test_the_papers_algorithm_is_the_rival_wherever_it_fits():
    assert [rival.learner for rival in task(learner="lla").rivals()] == [cap.ALA()]
    assert task(learner="ala").rivals() == task(cap.Perceptron(margin=1)).rivals() == []


def test_data_limits_the_search_and_counts_its_rank_by_block():
    rows = np.tile(np.random.default_rng(0).standard_normal((50, 5)), 6)
    on_data = task(learner="ala", data=Dataset(rows))
    assert on_data.reach(30).most == 50
    assert on_data.data_rank() == 15


@pytest.mark.parametrize("size, cause", [(100, "99 or 102"), (3_000_000, "GB of memory")])
def test_impossible_sizes_are_refused(size, cause):
    with pytest.raises(cap.CapacitasError, match=cause):
        task(learner="ala").reach(size)
