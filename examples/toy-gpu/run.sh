#!/usr/bin/env bash
# Check toy_gpu in one of the four ways. With BUG=1, the check fails.
# Usage: run.sh dpi|cocotb|log|waveform [BUG]
set -euo pipefail
cd "$(dirname "$0")"
way=$1 bug=${2:-0} out=${OUT:-../../target/examples}
design=(toy_sm.sv toy_gpu.sv tb.sv)
check=(warpsched check --device device.toml --level policy)
mkdir -p "$out"

case $way in
dpi)
  warpsched sdk "$out/sdk" --debug > /dev/null
  verilator --binary --quiet -Wall -f "$out/sdk/verilator.f" "${design[@]}" bind.sv \
    --top-module tb -GBug="1'b$bug" --Mdir "$out/verilator" \
    -j 0 -MAKEFLAGS "-s OPT_FAST=-O0 OPT_GLOBAL=-O0"
  "$out/verilator/Vtb"
  ;;
cocotb)
  python cocotb_test.py "$out/cocotb" "$bug"
  ;;
log)
  iverilog -g2012 -Ptb.Bug="$bug" -o "$out/log.vvp" "${design[@]}" log.sv
  vvp -n "$out/log.vvp" +log=/dev/stdout | "${check[@]}" -
  ;;
waveform)
  iverilog -g2012 -Ptb.Bug="$bug" -o "$out/waveform.vvp" "${design[@]}"
  vvp -n "$out/waveform.vvp" +waveform="$out/toy_gpu.vcd"
  "${check[@]}" "$out/toy_gpu.vcd" --map map.toml
  ;;
*)
  echo "unknown way: $way" >&2
  exit 2
  ;;
esac
