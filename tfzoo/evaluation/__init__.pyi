from . import plots as plots
from .embeddings import linear_probe as linear_probe
from .explanations import Explanation as Explanation
from .explanations import explain as explain
from .scoring import baseline_scores as baseline_scores
from .scoring import scores as scores
