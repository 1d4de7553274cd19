"""Metaclass stacking: a router, a specialist per group of classes, and a catch-all."""
