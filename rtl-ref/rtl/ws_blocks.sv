// The blocks on one SM: starts their warps one at a time, and retires them when all have exited.
module ws_blocks
  import ws_config_pkg::*, ws_pkg::*;
(
    input logic clk_i,
    input logic rst_i,
    input logic advance_i,

    input logic   rotate_i,
    input logic   placed_i,     // `place_i` is for this SM
    input place_t place_i,
    input warps_t exits_i,
    input slots_t victim_i,     // the block that is preempted in this cycle
    input slots_t preempted_i,  // the one that has been

    output warps_t      live_o,
    output warps_t      owned_o[BlockSlots],  // the started warps of each block
    output slots_t      filling_o,            // blocks with unstarted warps
    output slots_t      running_o,            // the others with a live warp
    output warps_t      starting_o,           // one-hot, or empty
    output warp_count_t start_rank_o,
    output tenants_t    start_tenant_o,
    output slots_t      retiring_o,           // one-hot, or empty

    output start_t   start_o,
    output retire_t  retire_o,
    output preempt_t preempt_o
);
  typedef logic [bits_for(StartInterval-1)-1:0] pause_t;
  typedef struct packed {
    slot_t slot;
    warp_count_t warps;
  } placed_t;

  warps_t live_q, owned_q[BlockSlots];
  slots_t filling_q, running_q, done_q;
  tag_t tag_q[BlockSlots];
  kernel_t kernel_q[BlockSlots];
  tenants_t tenant_q[BlockSlots];

  assign live_o = live_q;
  assign owned_o = owned_q;
  assign filling_o = filling_q;
  assign running_o = running_q;

  // Start. The dispatcher never places more warps than there are slots, so one is always free.

  placed_t fifo_q[2**$bits(slot_t)], first;
  slot_t read_q, write_q;
  warp_count_t ordinal_q;  // of the next warp within its block, from 1
  pause_t pause_q;
  scheduler_t turn_q, scheduler;
  logic starts, completes;
  warp_t warp;

  assign first = fifo_q[read_q];
  assign starts = filling_q != '0 && pause_q == '0;
  assign completes = starts && ordinal_q == first.warps;

  always_comb begin
    automatic warps_t taken = '0, vacant = '0;
    starting_o = '0;
    scheduler  = '0;
    if (starts) begin
      for (int s = 0; s < BlockSlots; s++) taken |= owned_q[s];
      // The last match wins: the first scheduler with a free slot, at or after the turn if any is.
      for (int p = 2 * Schedulers - 1; p >= 0; p--) begin
        vacant = ~taken & SlotsOf[p%Schedulers];
        if (p >= 32'(turn_q) && vacant != '0) begin
          scheduler  = scheduler_t'(p % Schedulers);
          starting_o = vacant & -vacant;
        end
      end
      vacant = ~taken;
      if (!rotate_i) starting_o = vacant & -vacant;
    end
  end
  ws_index #(WarpSlots) u_warp_index (.onehot_i(starting_o), .index_o(warp));
  assign start_o = '{valid: starts, tag: tag_q[first.slot], slot: first.slot, warp: warp};
  assign start_rank_o = ordinal_q;
  assign start_tenant_o = tenant_q[first.slot];

  // Retire and preempt.

  slot_t slot, victim;

  assign retiring_o = done_q & -done_q;
  ws_index #(BlockSlots) u_slot_index (.onehot_i(retiring_o), .index_o(slot));
  assign retire_o = '{
          valid: done_q != '0,
          tag: tag_q[slot],
          kernel: kernel_q[slot],
          slot: slot,
          tenant: HasTenants ? tenant_q[slot] : '0,
          preempted: (retiring_o & preempted_i) != '0
      };

  ws_index #(BlockSlots) u_victim_index (.onehot_i(victim_i), .index_o(victim));
  assign preempt_o = HasTenants ? '{valid: victim_i != '0, tag: tag_q[victim], slot: victim} : '0;

  always_ff @(posedge clk_i) begin
    if (advance_i && placed_i) begin
      fifo_q[write_q] <= '{slot: place_i.slot, warps: place_i.warps};
      tag_q[place_i.slot] <= place_i.tag;
      kernel_q[place_i.slot] <= place_i.kernel;
      tenant_q[place_i.slot] <= place_i.tenant;
    end

    if (rst_i) begin
      {live_q, filling_q, running_q, done_q, read_q, write_q, pause_q, turn_q} <= '0;
      ordinal_q <= 1;
      for (int s = 0; s < BlockSlots; s++) owned_q[s] <= '0;
    end else if (advance_i) begin
      automatic slots_t placed = slots_t'(placed_i) << place_i.slot;
      automatic slots_t completed = slots_t'(completes) << first.slot;
      automatic slots_t ended = '0;
      for (int s = 0; s < BlockSlots && (running_q | filling_q) >> s != '0; s++) begin
        ended[s] = (owned_q[s] & live_q & ~exits_i) == '0;
      end
      // The only warp that can exit without being live is the one that starts.
      ended &= running_q | ((exits_i & ~live_q) != '0 ? completed : '0);

      live_q <= (live_q | starting_o) & ~exits_i;
      filling_q <= filling_q & ~completed | placed;
      running_q <= (running_q | completed) & ~ended;
      done_q <= done_q & ~retiring_o | ended;
      if (placed_i) write_q <= write_q + 1'b1;
      if (completes) read_q <= read_q + 1'b1;
      if (starts) begin
        ordinal_q <= completes ? 1 : ordinal_q + 1'b1;
        turn_q <= scheduler == scheduler_t'(Schedulers - 1) ? '0 : scheduler + 1'b1;
        pause_q <= pause_t'(StartInterval - 1);
      end else if (pause_q != '0) begin
        pause_q <= pause_q - 1'b1;
      end
      for (int s = 0; s < BlockSlots && (starts || done_q >> s != '0); s++) begin
        if (retiring_o[s]) owned_q[s] <= '0;
        else if (starts && first.slot == slot_t'(s)) owned_q[s] <= owned_q[s] | starting_o;
      end
    end
  end
endmodule
