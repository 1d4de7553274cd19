"""Single decision trees, and the growing of such trees for forests and AdaBoost."""
