"""Statistical mechanics of attractor networks.

`levels` lists the theories behind `predict`. The functions in ``__init__.pyi`` load on first use.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
