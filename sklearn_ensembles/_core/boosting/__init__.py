"""Losses, and trees that grow on their gradients from histograms."""
