import pytest
from ConfigSpace import ConfigurationSpace


@pytest.fixture
def line():
    return ConfigurationSpace({"x": (0.0, 1.0)})


@pytest.fixture
def scripted():
    """A whole optimiser that proposes these values of x, or pairs of x and a fidelity, and then the last again."""

    def make(name, steps, can=("several objectives", "limits"), **options):
        class Scripted:
            supports = can

            def __init__(self):
                self.asked = 0

            def ask(self):
                step, self.asked = steps[min(self.asked, len(steps) - 1)], self.asked + 1
                return ({"x": step[0]}, step[1]) if isinstance(step, tuple) else {"x": step}

            def tell(self, config, loss):
                pass

        return {"surrogate": Scripted, "name": name, **options}

    return make
