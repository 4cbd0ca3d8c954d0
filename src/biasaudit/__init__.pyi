from .errors import InputError as InputError
from .errors import InputWarning as InputWarning
from .stats.comparison import Comparison as Comparison
from .stats.groups import compare_groups as compare_groups
from .stats.multiplicity import adjust_p as adjust_p
from .stats.published import published_test as published_test

__version__: str
