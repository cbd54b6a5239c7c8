from .baselines import Baseline as Baseline
from .baselines import compare as compare
from .baselines import comparison_lines as comparison_lines
from .baselines import fit_baselines as fit_baselines
