"""Pictures. Each `plot_` function returns a matplotlib `Figure`, and none uses pyplot or the network.

The names load on first use, so that one kind of picture does not pay for another's libraries.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
