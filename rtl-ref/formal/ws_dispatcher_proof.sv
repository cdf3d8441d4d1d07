// The dispatcher never overlaps, over-commits or leaks, whatever is launched, cancelled, retired,
// stalled or reset. The blocks that the SMs hold are followed from its ports.
module ws_dispatcher_proof
  import ws_config_pkg::*, ws_pkg::*;
(
    input logic clk_i,
    input logic reset_i,
    input logic advance_i,
    input dispatch_policy_t policy_i,
    input command_t command_i,
    input sms_t retires_i,
    input slot_t [Sms-1:0] retire_slots_i
);
  // From a retire to the ledger's update. A place shows in the cycle that it is reserved.
  localparam int Lag = FreeLatency - 1 + cycles(StepHead, StepCompare);

  logic started_q = 1'b0, rst_i, full;
  retire_t retire[Sms];
  finish_t finish;
  place_t place;

  assign rst_i = reset_i || !started_q;
  always_ff @(posedge clk_i) started_q <= 1'b1;

  ws_dispatcher u_dut (
      .*, .write_i('0), .full_o(full), .retire_i(retire), .finish_o(finish), .place_o(place)
  );

  // What the host must uphold.
  always_comb begin
    assume (!(command_i.launch && command_i.cancel));
    assume (command_i.footprint.warps != '0);
    assume (32'(command_i.footprint.carveout) <= SharedGranules);
  end

  // The size of the range that `place` is for, which its port does not show.
  shared_t size;
  assign size = u_dut.charge.shared;

  for (genvar sm = 0; sm < Sms; sm++) begin : g_sm
    slots_t live_q, retiring, owed;
    slots_t [Lag:0] lagging_q;  // entry 0 stays empty
    kernel_t kernel_q[BlockSlots];
    shared_t base_q[BlockSlots], size_q[BlockSlots];
    warp_count_t warps_q[BlockSlots];
    slot_t slot;
    logic placed;

    assign slot = retire_slots_i[sm];
    assign retiring = slots_t'(retires_i[sm]) << slot & live_q;
    assign retire[sm] = '{valid: retiring != '0, kernel: kernel_q[slot], slot: slot, default: '0};
    assign placed = place.valid && place.sm == sm_t'(sm);

    always_ff @(posedge clk_i) begin
      if (rst_i) begin
        {live_q, lagging_q} <= '0;
      end else if (advance_i) begin
        live_q <= live_q & ~retiring | slots_t'(placed) << place.slot;
        for (int i = 1; i <= Lag; i++) lagging_q[i] <= i == 1 ? retiring : lagging_q[i-1];
      end
      if (advance_i && placed) begin
        kernel_q[place.slot] <= place.kernel;
        base_q[place.slot]   <= place.base;
        size_q[place.slot]   <= size;
        warps_q[place.slot]  <= place.warps;
      end
    end

    always_comb begin
      automatic int warps = 0, listed = 0, ranges = 0, highest = 0;
      automatic logic overlap = 1'b0;
      owed = live_q;
      for (int i = 0; i <= Lag; i++) owed |= lagging_q[i];
      for (int s = 0; s < BlockSlots; s++) begin
        if (live_q[s]) warps += 32'(warps_q[s]);
        if (live_q[s] && size_q[s] != '0) begin
          overlap |= 32'(place.base) < 32'(base_q[s]) + 32'(size_q[s]) &&
              32'(base_q[s]) < 32'(place.base) + 32'(size);
          if (32'(base_q[s]) > highest) highest = 32'(base_q[s]);
        end
        ranges += 32'(owed[s] && size_q[s] != '0);
        listed += 32'(u_dut.g_sm[sm].u_ledger.u_ranges.ranges_q[s].live);
      end

      if (started_q && placed) begin
        block_slot : assert (32'(place.slot) < BlockSlots && !live_q[place.slot]);
        warp_slot : assert (warps + 32'(place.warps) <= WarpSlots);
        range_overlap : assert (size == '0 || !overlap);
        range_bounds : assert (size == '0 || 32'(place.base) + 32'(size) <= 32'(place.carveout));
        carve_out : assert (32'(place.carveout) <= SharedGranules);
        cover_above_a_range : cover (size != '0 && place.base != '0);
        cover_hole_reused : cover (size != '0 && 32'(place.base) < highest);
        cover_between_ranges : cover (size != '0 && place.base != '0 && 32'(place.base) < highest);
        cover_place_with_retire : cover (advance_i && retiring != '0);
      end
      if (started_q) begin
        no_slot_leak : assert (u_dut.g_sm[sm].u_ledger.unused_q == ~owed);
        no_range_leak : assert (listed == ranges);
        drained : assert (owed != '0 || u_dut.g_sm[sm].u_ledger.free_q == {
          warp_count_t'(WarpSlots), barriers_t'(BarrierGranules),
          {Schedulers{registers_t'(PoolGranules)}}
        });
        cover_full : cover (live_q == '1);
      end
    end

    // Lemmas, without which the pipelined proof does not converge: the ledger adds up, and lists
    // the ranges of the blocks that it is owed, in order.
    always_comb begin
      automatic amounts_t sum = u_dut.g_sm[sm].u_ledger.free_q;
      automatic int warps = 32'(sum.warps), top = 0;
      automatic logic agrees = 1'b1, is_listed = 1'b1;
      automatic slots_t unused_count = '0;
      for (int s = 0; s < BlockSlots; s++) begin
        automatic amounts_t held = u_dut.g_sm[sm].u_ledger.held_q[s];
        if (owed[s]) begin
          agrees &= held.warps == warps_q[s];
          warps += 32'(held.warps);
          sum.barriers += held.barriers;
          for (int p = 0; p < Schedulers; p++) sum.pools[p] += held.pools[p];
        end else begin
          unused_count = slots_t'({unused_count, 1'b1});
        end
      end
      for (int h = 0; h < BlockSlots; h++) begin
        automatic logic live;
        automatic slot_t s;
        automatic shared_t base, limit;
        {live, s, base, limit} = u_dut.g_sm[sm].u_ledger.u_ranges.ranges_q[h];
        if (live) begin
          agrees &= is_listed && owed[s] && base == base_q[s] && 32'(base) >= top && limit > base;
          agrees &= limit - base == size_q[s] && limit <= u_dut.g_sm[sm].u_ledger.carveout_q;
          top = 32'(limit);
        end
        is_listed = live;
      end
      if (started_q) begin
        ledger_agrees : assert (agrees);
        slots_add_up : assert (unused_count == u_dut.g_sm[sm].u_ledger.unused_count_q);
        warps_add_up : assert (warps == WarpSlots);
        amounts_add_up : assert ({sum.barriers, sum.pools} == {
          barriers_t'(BarrierGranules), {Schedulers{registers_t'(PoolGranules)}}
        });
      end
    end
  end

  always_comb if (started_q) cover_finish : cover (finish.valid && !full);
endmodule
