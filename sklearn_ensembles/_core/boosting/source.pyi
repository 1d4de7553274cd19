from ..binning.binned import Bins

class HistogramSource:
    bins: Bins
