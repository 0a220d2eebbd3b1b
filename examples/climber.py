"""A whole optimiser, with its own ask and tell: surrobench run --surrogate examples/climber.py:Climber"""

import copy
import math

from ConfigSpace import Configuration
from ConfigSpace.util import get_random_neighbor


class Climber:
    """Changes one parameter of the best configuration so far."""

    def __init__(self, space, seed, rng):
        self.space, self.rng = copy.deepcopy(space), rng
        self.space.seed(seed)
        self.best, self.best_loss = self.space.sample_configuration(), math.inf

    def ask(self):
        return dict(get_random_neighbor(self.best, seed=int(self.rng.integers(2**31))))

    def tell(self, config, loss):
        if loss < self.best_loss:
            self.best, self.best_loss = Configuration(self.space, config), loss
