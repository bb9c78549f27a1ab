from dataclasses import dataclass, replace

import numpy as np

from dlx.engine.cohort import Cohort
from dlx.engine.devices import processor
from dlx.engine.gradcheck import check_gradients
from dlx.engine.health import layer_health
from dlx.engine.initializers import initial_weights
from dlx.engine.layers import Dense, Layer
from dlx.engine.layers.layer import Parameter, Role
from dlx.engine.layout import Layout
from tests.helpers import array_problem, untrained


@dataclass(frozen=True)
class Gain(Layer):
    """a = g ⊙ x. It also counts its training passes, as state that no optimizer may touch."""

    cost = 0

    @property
    def parameters(self):
        return Parameter("g", (self.inputs,), Role.BIAS, 1.0), Parameter("passes", (1,), Role.STATE, 100.0)

    def forward(self, work, training):
        yield lambda: np.multiply(work.x, work.parameters["g"][:, None], out=work.a)
        if training:
            yield lambda: work.parameters["passes"].__iadd__(1)

    def backward(self, work):
        yield lambda: np.sum(work.da * work.x, axis=1, out=work.gradients["g"])
        yield lambda: np.multiply(work.da, work.parameters["g"][:, None], out=work.dx)

    def to_onnx(self, graph, x, parameters):
        return x * parameters["g"]


def test_a_new_kind_of_layer_needs_nothing_but_its_class():
    layout = Layout((Dense(4, 6, "tanh"), Gain(6, 6), Dense(6, 3)))
    member = untrained(*array_problem(), regularizer__l2=1, regularizer__weight_decay=1)
    member.plan = replace(member.plan, layout=layout)
    member.state.theta = initial_weights(layout, "auto", 1, False, np.random.default_rng(0))

    check = check_gradients("", member, processor(), np.random.default_rng(0))
    assert check.passed and [tensor.name for tensor in check.tensors] == ["W1", "b1", "g2", "W3", "b3"]
    assert [health.layer for health in layer_health(member, member.state.theta, member.train_rows)] == [1, 3]
    cohort = Cohort([member], processor())
    for _ in range(5):
        cohort.train_chunk()
    tensors = layout.tensors(cohort.theta[0])
    assert tensors["passes2"] == 105 and (tensors["g2"] != 1).all()
