"""Any fitted estimator as a sum of our trees, for explanations and exports."""
