from .binned import Bins

class HistogramSource:
    bins: Bins
