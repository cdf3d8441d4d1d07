#!/usr/bin/env bash
# Check the example design in all four ways, and test the C, SystemVerilog and Python interfaces as
# their users get them. `make examples` puts the tools on PATH.
set -euo pipefail
cd "$(dirname "$0")/.."
export OUT=${OUT:-$PWD/target/examples}
mkdir -p "$OUT"
ulimit -c 0

# expect pass|fail PATTERN COMMAND...
expect() {
  local verdict=pass
  "${@:3}" > "$OUT/last.txt" 2>&1 || verdict=fail
  if [[ $verdict != "$1" ]] || ! grep -Eq -- "$2" "$OUT/last.txt"; then
    cat "$OUT/last.txt"
    echo "FAILED: ${*:3} should $1, and print /$2/"
    exit 1
  fi
  echo "ok: ${*:3} should $1"
}

for way in log waveform cocotb dpi; do
  expect pass 'PASS: level policy' examples/toy-gpu/run.sh $way 0
  # A pass means little unless every sort of event reached the checker.
  for rule in over-commit sm-choice not-ready warp-choice barrier-release early-retire; do
    grep -Eq "^ +$rule +[1-9][0-9]+$" "$OUT/last.txt" || { echo "$way: no $rule checks"; exit 1; }
  done
  expect fail 'cycle [0-9]+.*: barrier-release' examples/toy-gpu/run.sh $way 1
done

# The waveform of the last run again, as FST.
vvp -n "$OUT/waveform.vvp" -fst +waveform="$OUT/toy_gpu.fst" > /dev/null
events() { warpsched events "$OUT/toy_gpu.$1" --map examples/toy-gpu/map.toml; }
expect fail 'differ' cmp "$OUT"/toy_gpu.{vcd,fst}
expect pass '"event":"release"' events fst
expect pass 'identical' diff -s <(events vcd) <(events fst)
expect fail 'barrier-release' warpsched check "$OUT/toy_gpu.fst" \
  --map examples/toy-gpu/map.toml --device examples/toy-gpu/device.toml

sdk=$OUT/sdk
strict=(-Wall -Wextra -Wpedantic -Werror)
c++ "${strict[@]}" examples/stand_in.cpp "@$sdk/cc.flags" -o "$OUT/stand_in"
expect pass '^1600 instructions in' "$OUT/stand_in"

cc -std=c99 "${strict[@]}" crates/capi/tests/abi.c -I"$sdk/include" -L"$sdk/lib" -lwarpsched \
  -Wl,-rpath,"$sdk/lib" -pthread -o "$OUT/abi"
expect pass 'all passed' "$OUT/abi"

# In the example's folder and under its name, so that Verilator's runtime is compiled only once.
verilator --binary --quiet -Wall -Wno-DECLFILENAME -f "$sdk/verilator.f" \
  crates/capi/tests/dpi.sv --top-module tb --Mdir "$OUT/verilator" \
  -j 0 -MAKEFLAGS "-s OPT_FAST=-O0 OPT_GLOBAL=-O0"
expect pass 'tb.good.monitor: PASS' "$OUT/verilator/Vtb"
expect fail 'tb.good.monitor: FAIL' "$OUT/verilator/Vtb" +unfinished

expect pass '^OK' python -m unittest discover --start-directory crates/python/tests
cd "$OUT"
expect pass 'no issues' python -m mypy.stubtest warpsched
expect pass 'no issues' mypy --strict "$OLDPWD"/examples/*/*.py "$OLDPWD"/crates/python/{benches,python/warpsched}/*.py
