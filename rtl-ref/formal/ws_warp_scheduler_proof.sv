// A warp scheduler issues only eligible warps, starves none under round-robin, and releases and
// retires exactly as the specification says. Its state is followed from its ports, by counting.
module ws_warp_scheduler_proof
  import ws_config_pkg::*, ws_pkg::*;
(
    input logic clk_i,
    input logic reset_i,
    input logic advance_i,
    input warp_policy_t any_policy_i,
    input warp_t any_warp_i,
    input place_t place_i,
    input report_t report_i
);
  logic started_q = 1'b0, rst_i;
  warp_policy_t policy_i;
  warp_t watched_q;  // the warp whose wait is timed
  sm_trace_t trace;

  assign rst_i = reset_i || !started_q;
  always_ff @(posedge clk_i) begin
    started_q <= 1'b1;
    if (rst_i) {policy_i, watched_q} <= {any_policy_i, any_warp_i};
  end

  ws_warp_scheduler u_dut (
      .*, .sm_i('0), .write_i('0), .epoch_i('0), .trace_o(trace), .counters_o()
  );

  typedef struct packed {
    warps_t waiters;
    logic [$bits(warp_count_t):0] arrivals;
    warp_count_t count;
  } barrier_state_t;

  typedef struct packed {
    logic used;
    warp_count_t size;
    warp_count_t unstarted;
    warps_t warps;
    barrier_state_t [BarrierIds-1:0] barriers;
  } block_state_t;

  block_state_t [BlockSlots-1:0] blocks_q, blocks_d;
  warps_t live_q, ready_q, waiting, taken, started, eligible, released;
  slots_t done;
  warp_count_t wait_q;
  logic legal, by_count;

  always_comb begin
    automatic int held = 0;
    {waiting, taken, released, done, by_count} = '0;
    blocks_d = blocks_q;
    started  = warps_t'(trace.start.valid) << trace.start.warp;

    for (int s = 0; s < BlockSlots; s++) begin
      automatic int members = $countones(blocks_q[s].warps & live_q) + 32'(blocks_q[s].unstarted);
      held += 32'(blocks_q[s].size);
      taken |= blocks_q[s].warps;
      done[s] = blocks_q[s].used && members == 0;
      for (int b = 0; b < BarrierIds; b++) begin
        automatic barrier_state_t barrier = blocks_q[s].barriers[b];
        automatic int expected = barrier.count == '0 ? members : 32'(barrier.count);
        waiting |= barrier.waiters;
        if (barrier.arrivals != '0 && 32'(barrier.arrivals) >= expected) begin
          released |= barrier.waiters;
          by_count |= barrier.count != '0 && barrier.waiters != '0;
          blocks_d[s].barriers[b] = '0;
        end
      end
    end
    eligible = live_q & ~waiting & ready_q;

    // The inputs are applied, and held to the rules of the specification.
    legal = (report_i.exits & ~((live_q | started) & ~waiting)) == '0;
    for (int p = 0; p < Schedulers; p++) begin
      automatic arrival_t arrival = report_i.arrivals[p];
      legal &= (arrival.warp & ~(SlotsOf[p] & live_q & ~waiting)) == '0;
      legal &= (arrival.warp & (arrival.warp - 1'b1)) == '0;
      legal &= arrival.waits ? (arrival.warp & report_i.exits) == '0 : arrival.count != '0;
      for (int s = 0; s < BlockSlots; s++) begin
        for (int b = 0; b < BarrierIds; b++) begin
          if ((blocks_q[s].warps & arrival.warp) != '0 && arrival.barrier == barrier_t'(b)) begin
            automatic barrier_state_t barrier = blocks_d[s].barriers[b];
            legal &= arrival.count <= blocks_q[s].size;
            legal &= barrier.arrivals == '0 || barrier.count == arrival.count;
            barrier.arrivals += 1;
            barrier.count = arrival.count;
            if (arrival.waits) barrier.waiters |= arrival.warp;
            blocks_d[s].barriers[b] = barrier;
          end
        end
      end
    end
    if (place_i.valid && place_i.sm == '0) begin
      legal &= 32'(place_i.slot) < BlockSlots && !blocks_q[place_i.slot].used;
      legal &= place_i.warps != '0 && held + 32'(place_i.warps) <= WarpSlots;
    end

    for (int s = 0; s < BlockSlots; s++) begin
      if (trace.start.valid && trace.start.slot == slot_t'(s)) begin
        blocks_d[s].unstarted -= 1;
        blocks_d[s].warps |= started;
      end
      if (trace.retire.valid && trace.retire.slot == slot_t'(s)) blocks_d[s] = '0;
      if (place_i.valid && place_i.sm == '0 && place_i.slot == slot_t'(s)) begin
        blocks_d[s] = '{used: 1'b1, size: place_i.warps, unstarted: place_i.warps, default: '0};
      end
    end
  end

  always_ff @(posedge clk_i) begin
    if (rst_i) begin
      {blocks_q, live_q, ready_q, wait_q} <= '0;
    end else if (advance_i) begin
      blocks_q <= blocks_d;
      live_q <= (live_q | started) & ~report_i.exits;
      ready_q <= report_i.ready;
      wait_q <= ((eligible & ~trace.issue) >> watched_q & 1) != '0 ? wait_q + 1'b1 : '0;
    end
  end

  // Lemmas, proved with the rest, that tie the design's state to the one followed here.
  logic tied;
  always_comb begin
    automatic warps_t below = '0;
    tied = live_q == u_dut.live && ready_q == u_dut.ready_q && waiting == u_dut.waiting;
    tied &= (live_q & ~taken | waiting & ~live_q) == '0;
    for (int s = 0; s < BlockSlots; s++) begin
      automatic block_state_t block = blocks_q[s];
      tied &= block.warps == u_dut.owned[s] && (block.warps & below) == '0;
      tied &= u_dut.filling[s] == (block.unstarted != '0) && block.used == (block.size != '0);
      tied &= u_dut.u_blocks.done_q[s] == done[s];
      tied &= u_dut.running[s] == (block.used && block.unstarted == '0 && !done[s]);
      tied &= 32'(block.size) == 32'(block.unstarted) + $countones(block.warps);
      below |= block.warps;
      for (int b = 0; b < BarrierIds; b++) begin
        automatic barrier_state_t barrier = block.barriers[b];
        automatic int spare = 32'(barrier.count) - 1 - 32'(barrier.arrivals);
        automatic warps_t here = block.warps & waiting;
        for (int i = 0; i < $bits(barrier_t); i++) begin
          here &= b[i] ? u_dut.u_barriers.at_q[i] : ~u_dut.u_barriers.at_q[i];
        end
        tied &= barrier.waiters == here;
        tied &= u_dut.u_barriers.open_q[s][b] == (barrier.arrivals != '0);
        if (barrier.arrivals == '0) tied &= barrier == '0;
        else if (u_dut.u_barriers.counted_q[s][b] != (barrier.count != '0)) tied = 1'b0;
        else if (barrier.count == '0) tied &= 32'(barrier.arrivals) == $countones(barrier.waiters);
        else tied &= 32'(u_dut.u_barriers.spare_q[s][b]) == spare;
      end
    end
    if (started_q) lemmas : assert (tied);
  end

  localparam int LongestWait = (WarpSlots + Schedulers - 1) / Schedulers - 1;

  always_comb begin
    automatic logic one_each = 1'b1;
    for (int p = 0; p < Schedulers; p++) begin
      one_each &= $countones(trace.issue & SlotsOf[p]) == 32'((eligible & SlotsOf[p]) != '0);
    end
    if (started_q) begin
      assume (legal);
      unknown_warp : assert ((trace.issue & ~live_q) == '0);
      not_ready : assert ((trace.issue & ~ready_q) == '0);
      barrier_wait : assert ((trace.issue & waiting) == '0);
      one_issue_each : assert (one_each);
      bounded_wait : assert (policy_i.order != Lrr || 32'(wait_q) <= LongestWait);
      barrier_release : assert (trace.released == released);
      warp_slot : assert (!trace.start.valid || (started & ~taken) != '0);
      warp_count : assert (!trace.start.valid || blocks_q[trace.start.slot].unstarted != '0);
      early_retire : assert (trace.retire.valid ? done[trace.retire.slot] : done == '0);

      cover_longest_wait : cover (policy_i.order == Lrr && 32'(wait_q) == LongestWait);
      cover_starved_if_greedy : cover (policy_i.order == Gto && 32'(wait_q) > LongestWait);
      cover_release_by_count : cover (by_count);
      cover_release_of_all : cover (!by_count && trace.released == '1);
      cover_release_of_some : cover (trace.released != '0 && trace.released != waiting);
      cover_two_done : cover ($countones(done) == 2);
    end
  end
endmodule
