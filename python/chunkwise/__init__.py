"""Computing on N-dimensional arrays that stay compressed, in memory and on disk."""

from . import _core, _inspection, _xarray_patching
from . import random as random
from ._array import Array as Array
from ._array import compute as compute
from ._block_functions import *
from ._blocks import Window as Window
from ._config import Progress as Progress
from ._config import config as config
from ._creation import *
from ._dlpack import from_dlpack as from_dlpack
from ._dtypes import *
from ._errors import DataError as DataError
from ._errors import ExpressionError as ExpressionError
from ._errors import StaleError as StaleError
from ._functions import *
from ._inspection import *
from ._inspection import __array_namespace_info__ as __array_namespace_info__
from ._layout import Partition as Partition
from ._layout import partition as partition
from ._libraries import *
from ._linalg import *
from ._manipulation import *
from ._math import *
from ._pickling import *
from ._sorting import *
from ._statistics import *
from ._storage import *
from ._udf import *
from ._verify import *
from ._wrap import asarray as asarray
from ._wrap import wrap as wrap

__version__ = _core.version()
__array_api_version__ = _inspection.API_VERSIONS[-1]

# Users' pickles name a class by its module, and private modules may be renamed.
for _thing in list(globals().values()):
    if isinstance(_thing, type) and _thing.__module__.startswith("chunkwise."):
        _thing.__module__ = __name__

_xarray_patching.patch_xarray_once_imported()

e = 2.718281828459045
inf = float("inf")
nan = float("nan")
newaxis = None
pi = 3.141592653589793
