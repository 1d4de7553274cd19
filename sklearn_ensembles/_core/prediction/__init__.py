"""Kernels that read finished trees."""
