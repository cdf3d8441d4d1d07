#!/usr/bin/env bash
# Usage: cosim_traces.sh WARPSCHED DATA
# Co-simulates every Accel-Sim trace in DATA/traces: Hopper's on the h100 preset, the rest on v100.
# A folder named *-cut holds an incomplete trace, and is left out.
set -euo pipefail
warpsched=${1:?the command to run} data=${2:?the data folder}

for trace in "$data"/traces/*/; do
  name=$(basename "$trace")
  case $name in
    *-cut) continue ;;
    *sm9*) device=h100 ;;
    *) device=v100 ;;
  esac
  echo "== $name"
  "$warpsched" cosim "$trace" --device "$device"
done
