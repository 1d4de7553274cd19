"""Classic decision trees, on their own and for forests and AdaBoost."""
