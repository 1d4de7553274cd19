"""Fitted models in formats that run without this package."""

from ._inputs import onnx_inputs
from ._onnx import to_onnx

__all__ = ["onnx_inputs", "to_onnx"]
