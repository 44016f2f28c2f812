"""Reading the files that NetLogo's BehaviorSpace writes, for any model."""

import lazy_loader

# Importing is_behaviorspace must not import pandas.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
