"""The scikit-learn steps that a fit is made of."""
