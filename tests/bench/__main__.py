"""Measures every figure of docs/performance.md: ./dev bench [PART...]."""

import os
import sys

from . import against_ansible, clusters, isolation, load, operations

PARTS = {
    "idle": load.idle,
    "create": clusters.create,
    "many": clusters.create_many,
    "operations": operations.figures,
    "fleet": clusters.fleet,
    "growth": clusters.growth,
    "autoscale": clusters.autoscale,
    "ansible": against_ansible.compare,
    "load": load.under_load,
    "log": load.long_log,
    "isolation": isolation.figures,
}
chosen = sys.argv[1:] or list(PARTS)
if set(chosen) - set(PARTS):
    sys.exit(f"./dev bench takes any of: {', '.join(PARTS)}")
print(f"On {os.cpu_count()} cores, which the lab shares.\n\n| What | Target | Measured |\n|---|---|---|", flush=True)
for name in chosen:
    for row in PARTS[name]():
        print(f"| {' | '.join(row)} |", flush=True)
