// One SM's pairs of blocks: who owns the common part, and which warps have to wait for it.
module ws_locks
  import ws_config_pkg::*, ws_pkg::*;
(
    input logic clk_i,
    input logic rst_i,
    input logic advance_i,

    input logic    write_throttle_i,
    input tenths_t tenths_i,
    input draw_t   draw_i,

    input slots_t      placed_i,
    input place_t      place_i,
    input slots_t      retiring_i,
    input warps_t      starting_i,
    input slot_t       start_slot_i,
    input warp_count_t start_rank_i,
    input warps_t      owned_i[BlockSlots],
    input warps_t      live_i,
    input warps_t      runnable_i,  // live, ready, not waiting and not preempted

    input warps_t common_i,
    input warps_t memory_i,
    input slots_t unlocks_i,

    output slots_t paired_o,
    output slots_t non_owners_o,
    output warps_t owner_warps_o,
    output warps_t non_owner_warps_o,
    output warps_t held_o
);
  slots_t used_q, paired_q, shared_q;  // a shared block has had a partner
  slots_t first_q, lock_q;  // first: placed before its partner
  slot_t partner_q[BlockSlots];
  warps_t common_q, memory_q;
  tenths_t tenths_q;

  slots_t asks, grants, widowed;
  warps_t locked_warps;

  assign paired_o = paired_q;

  always_comb begin
    {non_owners_o, owner_warps_o, non_owner_warps_o, locked_warps, asks, widowed} = '0;
    for (int s = 0; s < BlockSlots && used_q >> s != '0; s++) begin
      non_owners_o[s] = paired_q[s] && !lock_q[s] && (lock_q[partner_q[s]] || !first_q[s]);
      if (non_owners_o[s]) non_owner_warps_o |= owned_i[s];
      else if (shared_q[s]) owner_warps_o |= owned_i[s];
      if (lock_q[s]) locked_warps |= owned_i[s];
      asks[s] = PairsShareMemory && (owned_i[s] & runnable_i & common_q) != '0;
      widowed[s] = paired_q[s] && retiring_i[partner_q[s]];
    end
    grants = '0;
    for (int s = 0; s < BlockSlots && asks >> s != '0; s++) begin
      automatic slot_t other = partner_q[s];
      grants[s] = asks[s] && !(paired_q[s] && (lock_q[other] || asks[other] && !first_q[s]));
    end
  end

  if (PairsShareMemory) begin : g_block_lock
    logic unused;
    assign unused = ^{starting_i, start_slot_i, start_rank_i, live_i, draw_i, memory_q, tenths_q};
    assign held_o = common_q & ~locked_warps;

  end else begin : g_warp_locks
    // A warp's mate is the warp of the same rank in the block that was its partner at its start.
    warp_count_t rank_q[WarpSlots];
    warp_t mate_q[WarpSlots];
    warps_t waits;
    logic throttled, unused;

    assign unused = ^locked_warps;
    assign throttled = tenths_t'(20'(draw_i) * 20'd10 >> 16) >= tenths_q;
    always_comb begin
      waits = '0;
      for (int w = 0; w < WarpSlots && (non_owner_warps_o & common_q) != '0; w++) begin
        waits[w] = common_q[w] && live_i[mate_q[w]];
      end
    end
    assign held_o = non_owner_warps_o & (waits | (throttled ? memory_q : '0));

    always_ff @(posedge clk_i) begin
      if (advance_i && starting_i != '0) begin
        automatic warps_t partners = owned_i[partner_q[start_slot_i]];
        automatic warp_t  mate = '0;
        for (int w = 0; w < WarpSlots; w++) begin
          if (partners[w] && rank_q[w] == start_rank_i) mate |= warp_t'(w);
        end
        for (int w = 0; w < WarpSlots; w++) begin
          if (starting_i[w]) {rank_q[w], mate_q[w]} <= {start_rank_i, mate};
        end
      end
    end
  end

  // A place pairs only with a block that is still here, and the pair ends if that one retires now.
  slots_t joined, joining;

  assign joined  = slots_t'(placed_i != '0 && place_i.paired) << place_i.partner & used_q;
  assign joining = joined != '0 ? placed_i : '0;

  always_ff @(posedge clk_i) begin
    if (advance_i && joined != '0) begin
      partner_q[place_i.slot] <= place_i.partner;
      partner_q[place_i.partner] <= place_i.slot;
    end

    if (rst_i) begin
      {used_q, paired_q, shared_q, first_q, lock_q, common_q, memory_q} <= '0;
      tenths_q <= 10;
    end else begin
      if (write_throttle_i) tenths_q <= tenths_i;
      if (advance_i) begin
        used_q <= used_q & ~retiring_i | placed_i;
        paired_q <= paired_q & ~retiring_i & ~widowed |
            ((joined & retiring_i) == '0 ? joined | joining : '0);
        shared_q <= (shared_q | joined | joining) & ~retiring_i;
        first_q <= first_q & ~placed_i | joined;
        lock_q <= (lock_q | grants) & ~unlocks_i & ~retiring_i;
        {common_q, memory_q} <= {common_i, memory_i};
      end
    end
  end
endmodule
