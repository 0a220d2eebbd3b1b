"""Pure functions from stored trials to numbers.

`import scipy` loads scipy.stats only on first use. That takes half a second, and the gate does without it.
"""
