"""Label the regions of an image, then correct the labels with spatial context.

`__init__.pyi` lists the public API. Each name is imported on first use.
"""

import time
from contextlib import suppress

_STARTED = time.time()

with suppress(ModuleNotFoundError):  # an uninstalled checkout: core.run says what to do
    import lazy_loader

    __getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
