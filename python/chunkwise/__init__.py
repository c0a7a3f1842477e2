"""Computing on N-dimensional arrays that stay compressed, in memory and on disk."""

from . import _core, _moved
from . import fft as fft
from . import linalg as linalg
from . import ndimage as ndimage
from . import random as random
from ._arrays import inspection as _inspection
from ._arrays.array import Array as Array
from ._arrays.array import compute as compute
from ._arrays.blocks import Window as Window
from ._arrays.dlpack import from_dlpack as from_dlpack
from ._arrays.inspection import *
from ._arrays.inspection import __array_namespace_info__ as __array_namespace_info__
from ._arrays.operations import *
from ._arrays.python_only import *
from ._arrays.wrap import asarray as asarray
from ._arrays.wrap import wrap as wrap
from ._base.config import Progress as Progress
from ._base.config import config as config
from ._base.dtypes import *
from ._base.errors import BudgetError as BudgetError
from ._base.errors import DataError as DataError
from ._base.errors import ExpressionError as ExpressionError
from ._base.errors import StaleError as StaleError
from ._base.layout import Partition as Partition
from ._base.layout import partition as partition
from ._save import save as save
from ._stored import codecs as _codecs
from ._stored.pickling import *
from ._stored.pyramid import *
from ._stored.storage import *
from ._stored.verify import *
from ._user.block_functions import *
from ._user.libraries import *
from ._user.udf import *
from ._xarray import replacements as _replacements

__version__ = _core.version()
__array_api_version__ = _inspection.API_VERSIONS[-1]

# Users' pickles name a class or a function by its module, and private modules may be renamed.
for _thing in list(globals().values()):
    if callable(_thing) and _thing.__module__.startswith("chunkwise."):
        _thing.__module__ = __name__

_moved.let_pickles_find_moved_modules()
_replacements.install()
_codecs.install()

e = 2.718281828459045
inf = float("inf")
nan = float("nan")
newaxis = None
pi = 3.141592653589793
