"""What a 1.x API becomes, in words."""

from .transforms.explanation import explain_api, similar_apis

__all__ = ["explain_api", "similar_apis"]
