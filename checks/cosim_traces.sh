#!/usr/bin/env bash
# Usage: cosim_traces.sh WARPSCHED DATA
# Co-simulates every Accel-Sim trace in DATA/traces on the h100 preset.
# A folder named *-cut holds an incomplete trace, and is left out.
set -euo pipefail
warpsched=${1:?the command to run} data=${2:?the data folder}

for trace in "$data"/traces/*/; do
  if [[ $trace != *-cut/ ]]; then
    echo "== $(basename "$trace")"
    "$warpsched" cosim "$trace" --device h100
  fi
done
