from .residual import Residual1, Residual2

__all__ = ["Residual1", "Residual2"]
