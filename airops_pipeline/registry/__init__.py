"""MLflow: runs, model versions, promotion and serving."""
