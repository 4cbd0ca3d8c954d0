"""Measure gender and other group bias in generated stories and in speech recognition.

The names listed in ``__init__.pyi`` are the whole public interface. Each loads on first use.
"""

import lazy_loader

__version__ = "0.1.0"
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
