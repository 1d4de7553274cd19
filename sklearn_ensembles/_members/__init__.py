"""Fits any estimators as the members of an ensemble, and lines up what they predict.

==============  ===========================================================================
``rows``        Counts and takes the rows and columns of any X
``columns``     The columns seen in ``fit``, and the check of later ones
``mixed``       Keeps a column of numbers and rare text a category column in every sample
``data``        The checked arguments of ``fit``
``libraries``   What a member takes: labels, weights, groups
``seeds``       A seeded copy of a member
``fitting``     A ``Task`` in, a fitted ``Member`` out
``fitter``      Many of those: in parallel or on a cluster, with progress and callbacks
``member``      A fitted member, with outputs in the order of the ensemble's classes
``asking``      Many members' predictions, on threads
``sampling``    Bootstraps, and the rows that they leave out
``tally``       The mean or median of members' outputs
``vote``        A weighted vote or average of fitted members
``folds``       ``cv`` and ``groups`` to folds; out-of-fold outputs
``validation``  ``cv="auto"``: one split if rows are many, folds if few, none if very few
``questions``   Members that learn something coarser than y, such as one class or the rest
``weights``     The members' weights: given, or by forward selection
``ensemble``    The base class: named members, nested parameters, tags, metadata routing
``sequence``    ``len``, indexing and iteration over the members
``warm_start``  The check before members are added
``trained``     Models from elsewhere, for ``from_fitted``
``docs``        The parts that the ensembles' docstrings share
==============  ===========================================================================
"""
