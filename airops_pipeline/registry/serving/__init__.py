"""The models as MLflow pyfuncs. MLflow stores `taxi.py` and `complexity.py` as their code."""
