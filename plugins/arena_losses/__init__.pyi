# Written by docs/make_reference.py.
# isort: skip_file

import arena

from .labels import BalancedError as BalancedError
from .labels import Cost as Cost
from .probabilities import AUC as AUC
from .probabilities import Brier as Brier
from .probabilities import LogLoss as LogLoss
from .regression import AbsoluteError as AbsoluteError
from .scorer import Scorer as Scorer
from arena.contracts.loss import Error as Error
from arena.contracts.loss import SquaredError as SquaredError

def arena_losses() -> list[type[arena.Loss]]: ...
