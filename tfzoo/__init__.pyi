from . import data as data
from . import evaluation as evaluation
from . import graphs as graphs
from . import layers as layers
from . import models as models
from . import ops as ops
from . import serving as serving
from . import tasks as tasks
from . import training as training
from .data import from_networkx as from_networkx
from .data import from_readings as from_readings
from .data import from_scipy as from_scipy
from .data import from_tables as from_tables
from .data import from_triples as from_triples
from .data import load_dataset as load_dataset
from .data import to_networkx as to_networkx
from .errors import InputError as InputError
from .evaluation import explain as explain
from .evaluation import plots as plots
from .graphs import graph as graph
from .serving import export as export
from .serving import load_model as load_model
from .serving import predict as predict
from .serving import transfer as transfer
from .tasks import EarlyStopping as EarlyStopping
from .tasks import create_model as create_model

__version__: str
