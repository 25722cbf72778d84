"""Run a command, and print its seconds, peak memory in MB and CPU seconds.

A new process starts with its parent's peak memory, so the parent must be as small as this one.
"""

import resource
import subprocess
import sys
import time

began = time.perf_counter()
code = subprocess.call(sys.argv[1:], stdout=sys.stderr)
seconds, usage = time.perf_counter() - began, resource.getrusage(resource.RUSAGE_CHILDREN)
per_mb = 2**20 if sys.platform == "darwin" else 2**10
print(seconds, usage.ru_maxrss / per_mb, usage.ru_utime + usage.ru_stime)
sys.exit(code)
