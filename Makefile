# Needs only Rust, Python and make: each target installs its own tools into .tools/.

TOOLS := $(CURDIR)/.tools
PYTHON_SOURCE := $(wildcard tools/*.py crates/no-panic/*.py crates/firmware/*.py fuzz/*.py checks/*.py rtl-ref/*/*.py)

.PHONY: demo test cosim-campaign fpga bitstream prove lint bare-metal firmware no-panic mutants fuzz papers

## Co-simulate the built-in demo: the reference RTL against the model, cycle by cycle.
demo: tools-verilator
	cargo run --release -- cosim

## Run every test, those that need Verilator and the manual's commands included.
test: tools-verilator tools-icarus
	cargo test --workspace --features warpsched-cli/verilator
	target/debug/examples/loads_first | grep speed-up
	$(AS_USER) python3 checks/manual.py

EXAMPLES := $(CURDIR)/target/examples
# A command that runs as a user's would, with the wheel installed and the tools on PATH.
AS_USER := PYTHONPATH="$(EXAMPLES)/python" \
	PATH="$(CURDIR)/target/debug:$(TOOLS)/python/bin:$(TOOLS)/icarus/bin:$(TOOLS)/verilator/bin:$$PATH"

# Installs a wheel that is built in this profile.
wheel-%: tools-python
	rm -rf "$(EXAMPLES)/wheel" "$(EXAMPLES)/python"
	$(AS_USER) maturin build --profile $* --auditwheel skip --compression-level 1 \
		--manifest-path crates/python/Cargo.toml --out "$(EXAMPLES)/wheel"
	$(AS_USER) python -m pip install --quiet --no-index --target "$(EXAMPLES)/python" \
		"$(EXAMPLES)"/wheel/*.whl

.PHONY: examples bindings bench-interfaces packages

## Check an outside design in all four ways, and test the C, SystemVerilog and Python interfaces.
examples: tools-verilator tools-icarus wheel-dev
	cargo build --workspace --features warpsched-cli/verilator --bin warpsched
	$(AS_USER) checks/examples.sh

## Rewrite the C header and the SystemVerilog package from crates/capi/src/lib.rs.
bindings:
	WARPSCHED_REGENERATE=1 cargo test --workspace --lib declarations::

## Time each subcommand and the C and Python interfaces, and rewrite the table of docs/interfaces.md.
bench-interfaces: tools-verilator wheel-release
	cargo build --release --package warpsched-cli --package warpsched-capi
	cc -O2 crates/capi/benches/per_event.c -Icrates/capi/include -Ltarget/release -lwarpsched_capi \
		-Wl,-rpath,"$(CURDIR)/target/release" -o target/per_event
	$(AS_USER) python checks/interfaces.py target/release/warpsched target/per_event \
		crates/python/benches/per_event.py

## Install the command, the crates and the wheel as users do, with the oldest Rust that is promised.
packages: tools-bare-metal tools-verilator wheel-dev
	PATH="$(TOOLS)/bare-metal/bin:$(TOOLS)/verilator/bin:$$PATH" checks/packages.sh "$(EXAMPLES)"/wheel/*.whl

## Co-simulate over 10 million cycles of random workloads, and as many of random inputs.
cosim-campaign: tools-verilator
	cargo test --package warpsched-rtl --features verilator --test cosim -- --ignored --nocapture

FPGA_PYTHON := PATH="$(TOOLS)/nextpnr/bin:$(TOOLS)/yosys/bin:$$PATH" python3

## Build the FPGA top for an ECP5, and check the figures in docs/fpga.md. DESIGNS picks some rows.
fpga: tools-yosys tools-nextpnr
	$(FPGA_PYTHON) rtl-ref/fpga/measure.py $(DESIGNS)

## Make a bitstream of the FPGA top, for the pins and the clock in the file LPF.
bitstream: tools-yosys tools-nextpnr
	$(FPGA_PYTHON) rtl-ref/fpga/flow.py "$(LPF)"

## Prove the RTL's properties at small sizes. TASKS picks some from rtl-ref/formal/proofs.sby.
prove: tools-yosys tools-sby
	@mkdir -p target
	PATH="$(TOOLS)/sby/bin:$(TOOLS)/yosys/bin:$$PATH" yowasp-sby -f --sequential --prefix target/proofs/ws \
		--yosys yosys --abc yosys-abc --smtbmc yosys-smtbmc --witness yosys-witness \
		rtl-ref/formal/proofs.sby $(TASKS) > target/proofs.log; \
	status=$$?; grep -E 'DONE|ERROR|failed assertion|[Uu]nreached' target/proofs.log; exit $$status

VERILATOR_LINT := PATH="$(TOOLS)/verilator/bin:$$PATH" verilator --lint-only --quiet -Wall \
	rtl-ref/rtl/lint.vlt -F rtl-ref/rtl/files.f

## Run each paper's experiment. `DATA=folder` adds what needs outside data; `PAPERS=ispa` picks.
papers:
	cargo run --release --package warpsched-sim --example papers -- $(if $(DATA),"$(DATA)") $(PAPERS)

## Check formatting and lints, with warnings as errors.
lint: tools-bare-metal tools-lint tools-verilator tools-fusesoc
	cargo fmt --all --check
	cargo fmt --check --manifest-path crates/no-panic/Cargo.toml
	cargo fmt --check $(FIRMWARE)
	DEFMT_LOG=trace $(BARE_METAL_CARGO) clippy --release $(FIRMWARE) -- -D warnings
	cargo fmt --check --manifest-path fuzz/Cargo.toml
	cargo clippy --manifest-path fuzz/Cargo.toml --target-dir target -- -D warnings
	cargo clippy --workspace --all-targets --all-features -- -D warnings
	PATH="$(TOOLS)/fusesoc/bin:$(TOOLS)/verilator/bin:$$PATH" fusesoc --cores-root rtl-ref \
		run --build-root target/fusesoc --target lint warpsched
	$(VERILATOR_LINT) rtl-ref/sim/ws_cosim.sv --top-module ws_cosim
	.tools/lint/bin/ruff format --check
	.tools/lint/bin/ruff check
	.tools/lint/bin/mypy --strict --cache-dir target/mypy $(PYTHON_SOURCE)

# Cargo for a Cortex-M4. It builds `core` from source, so it needs no installed target.
BARE_METAL_CARGO := PATH="$(TOOLS)/bare-metal/bin:$$PATH" RUSTC_BOOTSTRAP=1 \
	CARGO_BUILD_TARGET=thumbv7em-none-eabihf CARGO_TARGET_DIR="$(CURDIR)/target/bare-metal" \
	CARGO_UNSTABLE_BUILD_STD=core cargo

## Build the model for RISC-V, without std or an allocator.
bare-metal: tools-bare-metal
	$(BARE_METAL_CARGO) build --release --package warpsched --target riscv32imac-unknown-none-elf

FIRMWARE := --manifest-path crates/firmware/Cargo.toml
# Only Debian and Ubuntu can install this. Elsewhere, `make firmware QEMU=qemu-system-arm`.
QEMU ?= $(TOOLS)/qemu/usr/bin/qemu-system-arm
MULTIARCH = lib/$(shell uname -m)-linux-gnu

## Run the Cortex-M example in QEMU, and check it and docs/firmware.md. `WRITE=1` updates the page.
firmware: tools-bare-metal tools-defmt $(if $(findstring $(TOOLS),$(QEMU)),tools-qemu)
	DEFMT_LOG=trace $(BARE_METAL_CARGO) build --release $(FIRMWARE)
	mkdir -p target/firmware
	cargo run $(FIRMWARE) --target-dir target --example host > target/firmware/host.log
	LD_LIBRARY_PATH="$(TOOLS)/qemu/usr/$(MULTIARCH):$(TOOLS)/qemu/$(MULTIARCH)" \
		python3 crates/firmware/run.py "$(QEMU)" $(if $(WRITE),--write)

NO_PANIC := --release --manifest-path crates/no-panic/Cargo.toml

## Link the model's whole public API for bare metal. It fails, and says why, if a call can panic.
no-panic: tools-bare-metal
	$(BARE_METAL_CARGO) rustdoc $(NO_PANIC) --package warpsched -- -Zunstable-options -wjson
	python3 crates/no-panic/calls.py target/bare-metal/*/doc/warpsched.json \
		> target/bare-metal/calls.rs
	$(BARE_METAL_CARGO) rustc $(NO_PANIC) -- -Clink-arg=--why-live=*rust_begin_unwind
	$(BARE_METAL_CARGO) rustc $(NO_PANIC) --features planted 2>&1 \
		| grep "undefined symbol: the_model_can_panic"

FUZZ_SECONDS := 10
FUZZ_JOBS := $(shell getconf _NPROCESSORS_ONLN)

## Fuzz each target, or those in `TARGETS`, for `FUZZ_SECONDS`, on `FUZZ_JOBS` cores.
fuzz: tools-fuzz tools-verilator
	python3 fuzz/campaign.py $(FUZZ_SECONDS) $(FUZZ_JOBS) $(TARGETS)

## Check that the model's tests can fail. `MUTANTS="--shard 0/20"` runs a sample.
mutants: tools-mutants
	tools/mutants.sh $(MUTANTS)

.PHONY: accuracy bench
ACCELSIM_OPTION = $(if $(ACCELSIM),--accelsim "$(ACCELSIM)")

## Measure the errors against the results in DATA, and rewrite the tables of docs/accuracy.md.
accuracy:
	$(if $(DATA),,$(error say where the traces and results are, as in: make accuracy DATA=../data))
	cargo build --release --package warpsched-cli
	python3 checks/accuracy.py target/release/warpsched "$(DATA)" --write $(ACCELSIM_OPTION) \
		$(if $(ACCEPT),--accept)

## Run the benchmarks, and rewrite the tables of docs/performance.md. DATA adds real traces.
bench: tools-time tools-verilator
	rm -rf target/criterion
	DATA="$(if $(DATA),$$(realpath "$(DATA)"))" \
		cargo bench --package warpsched-sim --features bench --bench harness --bench model --bench decisions
	cargo build --release --package warpsched-cli
	python3 checks/bench.py target/release/warpsched .tools/time/bin/time target/criterion \
		$(if $(DATA),--data "$(DATA)") $(ACCELSIM_OPTION)

tools-%:
	@python3 tools/install.py $*
