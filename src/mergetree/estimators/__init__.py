"""scikit-learn estimators. They hold no algorithm."""
