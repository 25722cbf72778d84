telemetry:
  enabled: false

nux:  # the invitation to sign up that covers a new UI
  enabled: false

# Runs keep out of each other's way with file locks in the home, which a dead process cannot hold.
# Dagster's own limit would also count runs whose process was killed, and in time start no more.
concurrency:
  runs:
    max_concurrent_runs: -1

python_logs:
  managed_python_loggers: [airops_pipeline]
  python_log_level: INFO

retention:
  schedule:
    purge_after_days: 90
  sensor:
    purge_after_days:
      skipped: 1
      failure: 30
      success: 30
