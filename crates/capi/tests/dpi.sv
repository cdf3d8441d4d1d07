// The package's calls, and two monitors at once.
// verilator lint_off WIDTHEXPAND

// Launches a block in cycle 1, places it in cycle 3 and retires it in `retire_at`.
// verilator lint_off PROCASSINIT
module unit #(
    parameter bit Fatal = 1'b1,
    parameter int Sm = 0
) (
    input logic clk_i,
    input int   cycle,
    input int   retire_at
);
  wire rst_i = cycle == 0;
  warpsched_monitor #(.Device("fpga"), .Settings("check.hidden=['start','exit']"), .Fatal(Fatal)) monitor (
      .clk_i, .rst_i);
  warpsched_probe #("launch") on_launch (
      .clk_i, .rst_i, .valid_i(cycle == 1), .kernel_i(5), .threads_i(32), .shared_i(256), .priority_i(-1));
  warpsched_probe #("place") on_place (
      .clk_i, .rst_i, .valid_i(cycle == 3), .kernel_i(5), .sm_i(Sm), .base_shared_i(512));
  warpsched_probe #("retire") on_retire (.clk_i, .rst_i, .valid_i(cycle == retire_at), .kernel_i(5));
endmodule

module tb;
  import warpsched_pkg::*;

  logic clk_i = 1'b0;
  int cycle = 0, retire_at = $test$plusargs("unfinished") ? 99 : 5;
  initial forever #1 clk_i = !clk_i;
  always @(posedge clk_i) cycle <= cycle + 1;

  unit good (.*);
  unit #(.Fatal(1'b0), .Sm(9)) bad (.*);

  function automatic void must(bit holds, string what);
    if (!holds) $fatal(1, "%s: %s", what, warpsched_error());
  endfunction

  function automatic void ok(int status);
    must(status == WARPSCHED_OK, "a call failed");
  endfunction

  initial begin
    warpsched_handle model, launches, memory;
    warpsched_launch launch;
    automatic warpsched_event item = '{cycle: 2, kind: WARPSCHED_EVENT_LAUNCH, default: 0};
    longint unsigned number, client, bytes;
    int unsigned device;
    string text;

    warpsched_set(item, WARPSCHED_FIELD_KERNEL, 3);
    warpsched_set(item, WARPSCHED_FIELD_THREADS, 40);
    ok(warpsched_event_to_json(item, text));
    must(text == "{\"cycle\":2,\"event\":\"launch\",\"kernel\":3,\"threads\":40}", text);
    ok(warpsched_model_new("fpga", "", model));
    ok(warpsched_model_input(model, item));
    ok(warpsched_model_step(model, 100, item));
    must(item.kind == WARPSCHED_EVENT_PLACE && item.value[WARPSCHED_FIELD_WARPS] == 2, "a place");
    ok(warpsched_free(model));
    must(warpsched_model_next_cycle(model, number) == WARPSCHED_BAD_HANDLE, "a stale handle");

    ok(warpsched_stimulus_new("fpga", "", 1, 256, 1, 16, launches));
    repeat (8) ok(warpsched_stimulus_next(launches, launch));
    must(launch.kernel == 7 && launch.blocks == 1, $sformatf("the eighth launch is %p", launch));

    ok(warpsched_admission_new("8GiB", "", -1, memory));
    ok(warpsched_admission_connect(memory, 0, client));
    ok(warpsched_admission_reserve(memory, 0, client, 0, 0, -1));
    ok(warpsched_admission_poll(memory, 0, number, device, bytes));
    must(number == client && device == 0 && bytes == 64'd8 << 30, "a whole device");

    #20;
    ok(warpsched_checker_violation(bad.monitor.check, text, number));
    must(text == "unknown-sm" && number == 3, text);
    $finish;
  end
endmodule
// verilator lint_on PROCASSINIT
