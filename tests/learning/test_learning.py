import autograd.numpy as anp
import numpy as np
import pytest

from qexp.backends.builtin import Builtin
from qexp.errors import QexpError
from qexp.learning.loop import Context, train
from qexp.learning.optimisers import Adam, Descent
from qexp.schema import BackendConfig
from qexp.seeds import stream


def bowl(weights):
    return anp.sum(weights["w"] ** 2)


def test_descent_follows_the_closed_form():
    state = {"w": np.array([1.0, -2.0])}
    optimiser = Descent(state, ["w"], 0.1)
    assert [optimiser.minimise(bowl) for _ in range(3)] == pytest.approx([5, 5 * 0.64, 5 * 0.64**2])


def test_adam_equals_scikit_learns():
    from sklearn.neural_network._stochastic_optimizers import AdamOptimizer

    state, theirs = {"w": np.array([1.0, -2.0])}, [np.array([1.0, -2.0])]
    ours, oracle = Adam(state, ["w"], 0.1), AdamOptimizer(theirs, 0.1)
    for _ in range(20):
        ours.minimise(bowl)
        oracle.update_params(theirs, [2 * theirs[0]])
    np.testing.assert_allclose(state["w"], theirs[0], atol=1e-5)


def test_divergence_stops_the_loop_with_a_message():
    context = Context(Builtin(BackendConfig(), 0), 0)
    with pytest.raises(QexpError, match="diverged at step 3: loss is inf"):
        train(context, {}, lambda index, _: {"loss": np.exp(500.0 * index)}, 10)


def test_streams_differ_by_name_and_by_seed():
    draws = [stream(seed, name).random(5000) for seed in (1, 2) for name in ("data", "shots")]
    assert np.abs(np.corrcoef(draws) - np.eye(4)).max() < 0.06
    assert stream(1, "data").random() == draws[0][0]
