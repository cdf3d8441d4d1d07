// Reports one kind of event to the nearest warpsched_monitor above it, whose clock and reset it
// shares. Connect the fields that the design shows, at any width up to 64, and leave out the rest.
// verilator lint_off PROCASSINIT
module warpsched_probe
  import warpsched_pkg::*;
#(
    // The event's name in a log, such as "place".
    parameter string Event = ""
) (
    input logic clk_i,
    input logic rst_i,
    // BEGIN GENERATED
    input logic [64:0] seq_i = WARPSCHED_ABSENT,
    input logic [64:0] kernel_i = WARPSCHED_ABSENT,
    input logic [64:0] block_i = WARPSCHED_ABSENT,
    input logic [64:0] sm_i = WARPSCHED_ABSENT,
    input logic [64:0] slot_i = WARPSCHED_ABSENT,
    input logic [64:0] warp_i = WARPSCHED_ABSENT,
    input logic [64:0] warps_i = WARPSCHED_ABSENT,
    input logic [64:0] long_wait_i = WARPSCHED_ABSENT,
    input logic [64:0] blocks_i = WARPSCHED_ABSENT,
    input logic [64:0] threads_i = WARPSCHED_ABSENT,
    input logic [64:0] registers_i = WARPSCHED_ABSENT,
    input logic [64:0] shared_i = WARPSCHED_ABSENT,
    input logic [64:0] barriers_i = WARPSCHED_ABSENT,
    input logic [64:0] scalar_registers_i = WARPSCHED_ABSENT,
    input logic [64:0] global_shared_i = WARPSCHED_ABSENT,
    input logic [64:0] local_i = WARPSCHED_ABSENT,
    input logic [64:0] stream_i = WARPSCHED_ABSENT,
    input logic [64:0] priority_i = WARPSCHED_ABSENT,
    input logic [64:0] carveout_i = WARPSCHED_ABSENT,
    input logic [64:0] barrier_i = WARPSCHED_ABSENT,
    input logic [64:0] count_i = WARPSCHED_ABSENT,
    input logic [64:0] wait_i = WARPSCHED_ABSENT,
    input logic [64:0] stalled_i = WARPSCHED_ABSENT,
    input logic [64:0] tenant_i = WARPSCHED_ABSENT,
    input logic [64:0] partner_i = WARPSCHED_ABSENT,
    input logic [64:0] lanes_i = WARPSCHED_ABSENT,
    input logic [64:0] common_i = WARPSCHED_ABSENT,
    input logic [64:0] memory_i = WARPSCHED_ABSENT,
    input logic [64:0] preempt_i = WARPSCHED_ABSENT,
    input logic [64:0] share_i = WARPSCHED_ABSENT,
    input logic [64:0] guaranteed_i = WARPSCHED_ABSENT,
    input logic [64:0] tenths_i = WARPSCHED_ABSENT,
    input logic [64:0] base_registers_i = WARPSCHED_ABSENT,
    input logic [64:0] base_shared_i = WARPSCHED_ABSENT,
    input logic [64:0] base_barriers_i = WARPSCHED_ABSENT,
    input logic [64:0] base_scalar_registers_i = WARPSCHED_ABSENT,
    input logic [64:0] base_global_shared_i = WARPSCHED_ABSENT,
    input logic [64:0] after_0_i = WARPSCHED_ABSENT,
    input logic [64:0] after_1_i = WARPSCHED_ABSENT,
    input logic [64:0] after_2_i = WARPSCHED_ABSENT,
    input logic [64:0] after_3_i = WARPSCHED_ABSENT,
    // END GENERATED
    // The event happens in this cycle. A mask that is always valid is reported when it changes.
    input logic valid_i = 1'b1
);
  localparam bit IsHeld = Event == "ready" || Event == "needs";

  string path = $sformatf("%m");
  warpsched_handle check = 0;
  warpsched_event blank, held = '0;
  longint unsigned cycle = 0;

  // Monitors have registered by now, as they do that in an initialiser.
  initial begin
    for (string scope = path; scope != "" && check == 0; scope = warpsched_parent(scope))
      if (warpsched_monitors.exists(scope) != 0) check = warpsched_monitors[scope];
    if (check == 0) $fatal(1, "warpsched: no warpsched_monitor is bound above %s", path);
    if (warpsched_event_from_json({"{\"cycle\":0,\"event\":\"", Event, "\"}"}, blank) != WARPSCHED_OK)
      $fatal(1, "warpsched: the parameter Event of %s: %s", path, warpsched_error());
  end

  function automatic void fail(string why);
    $fatal(1, "warpsched: %s, cycle %0d: %s", path, cycle, why);
  endfunction

  function automatic void take(ref warpsched_event item, input int field, input logic [64:0] value,
                               input string port);
    if (value !== WARPSCHED_ABSENT) begin
      if ($isunknown(value)) fail({port, " is X or Z"});
      warpsched_set(item, field, value[63:0]);
    end
  endfunction

  function automatic warpsched_event sample();
    warpsched_event item = blank;
    // BEGIN GENERATED
    take(item, WARPSCHED_FIELD_SEQ, seq_i, "seq_i");
    take(item, WARPSCHED_FIELD_KERNEL, kernel_i, "kernel_i");
    take(item, WARPSCHED_FIELD_BLOCK, block_i, "block_i");
    take(item, WARPSCHED_FIELD_SM, sm_i, "sm_i");
    take(item, WARPSCHED_FIELD_SLOT, slot_i, "slot_i");
    take(item, WARPSCHED_FIELD_WARP, warp_i, "warp_i");
    take(item, WARPSCHED_FIELD_WARPS, warps_i, "warps_i");
    take(item, WARPSCHED_FIELD_LONG_WAIT, long_wait_i, "long_wait_i");
    take(item, WARPSCHED_FIELD_BLOCKS, blocks_i, "blocks_i");
    take(item, WARPSCHED_FIELD_THREADS, threads_i, "threads_i");
    take(item, WARPSCHED_FIELD_REGISTERS, registers_i, "registers_i");
    take(item, WARPSCHED_FIELD_SHARED, shared_i, "shared_i");
    take(item, WARPSCHED_FIELD_BARRIERS, barriers_i, "barriers_i");
    take(item, WARPSCHED_FIELD_SCALAR_REGISTERS, scalar_registers_i, "scalar_registers_i");
    take(item, WARPSCHED_FIELD_GLOBAL_SHARED, global_shared_i, "global_shared_i");
    take(item, WARPSCHED_FIELD_LOCAL, local_i, "local_i");
    take(item, WARPSCHED_FIELD_STREAM, stream_i, "stream_i");
    take(item, WARPSCHED_FIELD_PRIORITY, priority_i, "priority_i");
    take(item, WARPSCHED_FIELD_CARVEOUT, carveout_i, "carveout_i");
    take(item, WARPSCHED_FIELD_BARRIER, barrier_i, "barrier_i");
    take(item, WARPSCHED_FIELD_COUNT, count_i, "count_i");
    take(item, WARPSCHED_FIELD_WAIT, wait_i, "wait_i");
    take(item, WARPSCHED_FIELD_STALLED, stalled_i, "stalled_i");
    take(item, WARPSCHED_FIELD_TENANT, tenant_i, "tenant_i");
    take(item, WARPSCHED_FIELD_PARTNER, partner_i, "partner_i");
    take(item, WARPSCHED_FIELD_LANES, lanes_i, "lanes_i");
    take(item, WARPSCHED_FIELD_COMMON, common_i, "common_i");
    take(item, WARPSCHED_FIELD_MEMORY, memory_i, "memory_i");
    take(item, WARPSCHED_FIELD_PREEMPT, preempt_i, "preempt_i");
    take(item, WARPSCHED_FIELD_SHARE, share_i, "share_i");
    take(item, WARPSCHED_FIELD_GUARANTEED, guaranteed_i, "guaranteed_i");
    take(item, WARPSCHED_FIELD_TENTHS, tenths_i, "tenths_i");
    take(item, WARPSCHED_FIELD_BASE_REGISTERS, base_registers_i, "base_registers_i");
    take(item, WARPSCHED_FIELD_BASE_SHARED, base_shared_i, "base_shared_i");
    take(item, WARPSCHED_FIELD_BASE_BARRIERS, base_barriers_i, "base_barriers_i");
    take(item, WARPSCHED_FIELD_BASE_SCALAR_REGISTERS, base_scalar_registers_i, "base_scalar_registers_i");
    take(item, WARPSCHED_FIELD_BASE_GLOBAL_SHARED, base_global_shared_i, "base_global_shared_i");
    take(item, WARPSCHED_FIELD_AFTER_0, after_0_i, "after_0_i");
    take(item, WARPSCHED_FIELD_AFTER_1, after_1_i, "after_1_i");
    take(item, WARPSCHED_FIELD_AFTER_2, after_2_i, "after_2_i");
    take(item, WARPSCHED_FIELD_AFTER_3, after_3_i, "after_3_i");
    // END GENERATED
    return item;
  endfunction

  always @(posedge clk_i) begin : tick
    warpsched_event item;
    if (rst_i !== 1'b0) begin
      held <= '0;
    end else if ($isunknown(valid_i)) begin
      fail("valid_i is X or Z");
    end else if (valid_i) begin
      item = sample();
      if (!IsHeld || item != held) begin
        if (IsHeld) held <= item;
        item.cycle = cycle;
        // A violation is the monitor's to report.
        if (warpsched_checker_push(check, item) == WARPSCHED_BAD_INPUT) fail(warpsched_error());
      end
    end
    cycle <= cycle + 1;
  end
endmodule
// verilator lint_on PROCASSINIT
