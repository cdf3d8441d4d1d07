// One SM's warp scheduler. Its decisions depend only on the state at the start of the cycle.
module ws_warp_scheduler
  import ws_config_pkg::*, ws_pkg::*;
(
    input logic clk_i,
    input logic rst_i,
    input logic advance_i,

    input  warp_policy_t policy_i,
    input  sm_t          sm_i,  // this SM's number
    input  place_t       place_i,
    input  report_t      report_i,
    input  write_t       write_i,
    input  epoch_t       epoch_i,
    output sm_trace_t    trace_o,
    output sm_counters_t counters_o
);
  if (StartInterval < 1) begin : g_refuse
    $error("StartInterval must be at least 1");
  end

  warps_t ready_q, long_wait_q, live, starting, stopping, waiting, owned[BlockSlots];
  warps_t frozen, locked_out, spent, owners, non_owners, runnable, eligible;
  slots_t placed, filling, running, retiring, victim, preempted, paired, non_owner_blocks;
  warp_count_t start_rank;
  tenants_t start_tenant;
  write_e written;
  per_scheduler_t issue;

  assign placed = slots_t'(place_i.valid && place_i.sm == sm_i) << place_i.slot;
  assign written = write_i.sm == sm_i ? write_i.kind : WriteNothing;
  assign runnable = live & ~waiting & ready_q & ~frozen;
  assign eligible = runnable & ~locked_out & ~spent;

  always_ff @(posedge clk_i) begin
    if (rst_i) {ready_q, long_wait_q} <= '0;
    else if (advance_i) {ready_q, long_wait_q} <= {report_i.ready, report_i.long_wait};
  end

  ws_blocks u_blocks (
      .*,
      .rotate_i      (policy_i.rotate),
      .placed_i      (place_i.valid && place_i.sm == sm_i),
      .exits_i       (report_i.exits),
      .victim_i      (victim),
      .preempted_i   (preempted),
      .live_o        (live),
      .owned_o       (owned),
      .filling_o     (filling),
      .running_o     (running),
      .starting_o    (starting),
      .start_rank_o  (start_rank),
      .start_tenant_o(start_tenant),
      .retiring_o    (retiring),
      .start_o       (trace_o.start),
      .retire_o      (trace_o.retire),
      .preempt_o     (trace_o.preempt)
  );

  ws_barriers u_barriers (
      .*,
      .live_i     (live),
      .owned_i    (owned),
      .filling_i  (filling),
      .retiring_i (retiring),
      .preempted_i(preempted),
      .exits_i    (report_i.exits),
      .arrivals_i (report_i.arrivals),
      .stopping_o (stopping),
      .waiting_o  (waiting),
      .released_o (trace_o.released)
  );

  for (genvar p = 0; p < Schedulers; p++) begin : g_scheduler
    ws_issue #(p) u_issue (
        .*,
        .order_i       (policy_i.order),
        .active_warps_i(policy_i.active_warps),
        .eligible_i    (eligible),
        .owners_i      (owners),
        .non_owners_i  (non_owners),
        .long_wait_i   (long_wait_q),
        .starts_i      (trace_o.start.valid),
        .starting_i    (starting),
        .exits_i       (report_i.exits),
        .resting_i     (stopping | report_i.long_wait),
        .issue_o       (issue[p])
    );
  end

  always_comb begin
    trace_o.issue = '0;
    for (int p = 0; p < Schedulers; p++) trace_o.issue |= issue[p];
  end

  if (HasTenants) begin : g_tenants
    tenants_t unspent;
    warps_t [Tenants-1:0] held;

    for (genvar t = 0; t < Tenants; t++) begin : g_tenant
      ws_quotas u_quotas (
          .*,
          .scheme_i     (policy_i.quota_scheme),
          .write_i      (written == WriteQuota && write_i.tenant[t]),
          .share_i      (write_i.value),
          .guaranteed_i (write_i.flag),
          .starting_i   (starting),
          .starts_mine_i(start_tenant[t]),
          .live_i       (live),
          .eligible_i   (eligible),
          .issue_i      (trace_o.issue),
          .absent_i     (report_i.absent),
          .unspent_o    (unspent[t]),
          .refill_i     (unspent == '0),
          .held_o       (held[t]),
          .counters_o   (counters_o[t])
      );
    end

    ws_preempt u_preempt (
        .*,
        .write_cap_i    (written == WriteCap ? write_i.tenant : '0),
        .cap_i          (cap_t'(write_i.value)),
        .preempts_i     (write_i.flag),
        .placed_i       (placed),
        .placed_tenant_i(place_i.tenant),
        .filling_i      (filling),
        .running_i      (running),
        .retiring_i     (retiring),
        .paired_i       (paired),
        .non_owners_i   (non_owner_blocks),
        .victim_o       (victim),
        .preempted_o    (preempted)
    );

    always_comb begin
      {spent, frozen} = '0;
      for (int t = 0; t < Tenants; t++) spent |= held[t];
      for (int s = 0; s < BlockSlots && preempted >> s != '0; s++) begin
        if (preempted[s]) frozen |= owned[s];
      end
    end

  end else begin : g_no_tenants
    logic unused;
    assign unused = ^{
      epoch_i, write_i, written, placed, running, paired, non_owner_blocks, start_tenant
    };
    assign {spent, frozen, victim, preempted, counters_o} = '0;
  end

  if (HasPairs) begin : g_pairs
    ws_locks u_locks (
        .*,
        .write_throttle_i (written == WriteThrottle),
        .tenths_i         (tenths_t'(write_i.value)),
        .draw_i           (epoch_i.draw + draw_t'(sm_i) * draw_t'(257 * DrawStep)),
        .placed_i         (placed),
        .retiring_i       (retiring),
        .starting_i       (starting),
        .start_slot_i     (trace_o.start.slot),
        .start_rank_i     (start_rank),
        .owned_i          (owned),
        .live_i           (live),
        .runnable_i       (runnable),
        .common_i         (report_i.common),
        .memory_i         (report_i.memory),
        .unlocks_i        (report_i.unlocks),
        .paired_o         (paired),
        .non_owners_o     (non_owner_blocks),
        .owner_warps_o    (owners),
        .non_owner_warps_o(non_owners),
        .held_o           (locked_out)
    );

  end else begin : g_no_pairs
    logic unused;
    assign unused = ^start_rank;
    assign {paired, non_owner_blocks, owners, non_owners, locked_out} = '0;
  end
endmodule
