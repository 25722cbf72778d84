"""MLflow: runs, model versions, promotion and serving. It is imported only where it is used."""
