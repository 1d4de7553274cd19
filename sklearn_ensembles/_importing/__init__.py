"""Fitted models of LightGBM, XGBoost and scikit-learn, as our own."""
