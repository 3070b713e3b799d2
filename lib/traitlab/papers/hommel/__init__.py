"""Hommel et al. (2022): writing items with GPT-2, and validating them."""

import lazy_loader

# __init__.pyi lists what notebooks 06 to 09 call.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
