"""An objective: surrobench run --objective examples/svm.py:accuracy --space examples/svm.pcs --maximize"""

from sklearn.datasets import load_wine
from sklearn.model_selection import StratifiedKFold, cross_val_score
from sklearn.preprocessing import scale
from sklearn.svm import SVC

X, y = load_wine(return_X_y=True)


def accuracy(config, seed):
    """Noisy: each trial's seed gives other folds."""
    folds = StratifiedKFold(3, shuffle=True, random_state=seed)
    return cross_val_score(SVC(**config), scale(X), y, cv=folds).mean()
