// Two blocks of a pair never use their common part at once. The rest of the SM is left free, within
// the specification's rules, which are assumed here; any warp not held back may issue.
module ws_locks_proof
  import ws_config_pkg::*, ws_pkg::*;
(
    input logic clk_i,
    input logic reset_i,
    input logic advance_i,
    input logic write_throttle_i,
    input tenths_t tenths_i,
    input draw_t draw_i,
    input place_t place_i,
    input slots_t retiring_i,
    input warps_t starting_i,
    input slot_t start_slot_i,
    input warps_t ready_i,
    input warps_t issue_i,
    input warps_t exits_i,
    input warps_t common_i,
    input warps_t memory_i,
    input slots_t unlocks_i
);
  typedef struct packed {
    warp_count_t size;  // 0 for an empty slot
    warps_t warps;
    slots_t partner;  // one-hot, or empty
    logic later;  // placed after its partner
  } block_state_t;

  block_state_t [BlockSlots-1:0] blocks_q, blocks_d;
  warp_count_t [WarpSlots-1:0] rank_q;
  warps_t live_q, common_q;
  warps_t inside_q;  // warps that have issued on the common part, and not given it up

  logic started_q = 1'b0, rst_i;
  warps_t owned_i[BlockSlots], held;
  warp_count_t start_rank_i;

  assign rst_i = reset_i || !started_q;
  assign start_rank_i = warp_count_t'($countones(owned_i[start_slot_i]) + 1);
  always_comb for (int s = 0; s < BlockSlots; s++) owned_i[s] = blocks_q[s].warps;

  ws_locks u_dut (
      .*,
      .placed_i         (slots_t'(place_i.valid) << place_i.slot),
      .live_i           (live_q),
      .runnable_i       (live_q & ready_i),
      .paired_o         (),
      .non_owners_o     (),
      .owner_warps_o    (),
      .non_owner_warps_o(),
      .held_o           (held)
  );

  slots_t filled;
  warps_t leaving;
  logic legal;

  always_comb begin
    blocks_d = blocks_q;
    for (int s = 0; s < BlockSlots; s++) begin
      filled[s] = $countones(owned_i[s]) == 32'(blocks_q[s].size);
    end
    legal = (exits_i & ~live_q) == '0 && (issue_i & ~(live_q & ready_i & ~held)) == '0;
    legal &= $countones(starting_i) <= 1 && $countones(retiring_i) <= 1;

    // Blocks start in the order placed, in slots that no block has.
    if (starting_i != '0) begin
      legal &= !filled[start_slot_i];
      legal &= !blocks_q[start_slot_i].later || (blocks_q[start_slot_i].partner & ~filled) == '0;
      for (int s = 0; s < BlockSlots; s++) legal &= (owned_i[s] & starting_i) == '0;
      blocks_d[start_slot_i].warps |= starting_i;
    end

    // The dispatcher names a partner of the same kernel that has none.
    if (place_i.valid) begin
      legal &= blocks_q[place_i.slot].size == '0 && place_i.warps != '0;
      blocks_d[place_i.slot].size = place_i.warps;
      if (place_i.paired && blocks_q[place_i.partner].size != '0) begin
        legal &= blocks_q[place_i.partner].partner == '0;
        legal &= blocks_q[place_i.partner].size == place_i.warps;
        blocks_d[place_i.slot].partner = slots_t'(1) << place_i.partner;
        blocks_d[place_i.slot].later = 1'b1;
        blocks_d[place_i.partner].partner = slots_t'(1) << place_i.slot;
        blocks_d[place_i.partner].later = 1'b0;
      end
    end

    // A warp gives up registers when it exits; a block gives up memory when it unlocks or retires.
    leaving = PairsShareRegisters ? exits_i : '0;
    for (int s = 0; s < BlockSlots; s++) begin
      if (PairsShareMemory && (retiring_i[s] || unlocks_i[s])) leaving |= owned_i[s];
      blocks_d[s].partner &= ~retiring_i;
      if (retiring_i[s]) begin
        legal &= blocks_q[s].size != '0 && filled[s] && (owned_i[s] & live_q) == '0;
        blocks_d[s] = '0;
      end
    end
  end

  always_ff @(posedge clk_i) begin
    started_q <= 1'b1;
    if (rst_i) begin
      {blocks_q, rank_q, live_q, common_q, inside_q} <= '0;
    end else if (advance_i) begin
      blocks_q <= blocks_d;
      for (int w = 0; w < WarpSlots; w++) if (starting_i[w]) rank_q[w] <= start_rank_i;
      live_q   <= live_q & ~exits_i | starting_i;
      common_q <= common_i;
      inside_q <= (inside_q | issue_i & common_q) & ~leaving;
    end
  end

  always_comb begin
    automatic logic clash = 1'b0, contended = 1'b0, handed_over = 1'b0;
    for (int s = 0; s < BlockSlots; s++) begin
      for (int other = 0; other < BlockSlots; other++) begin
        for (int w = 0; w < WarpSlots; w++) begin
          for (int v = 0; v < WarpSlots; v++) begin
            if (blocks_q[s].partner[other] && owned_i[s][w] && owned_i[other][v] && inside_q[w] &&
                (PairsShareMemory || rank_q[w] == rank_q[v])) begin
              clash |= inside_q[v];
              contended |= live_q[v] && common_q[v];
              handed_over |= blocks_q[s].later;
            end
          end
        end
      end
    end
    if (started_q) begin
      assume (legal);
      mutual_exclusion : assert (!clash);
      cover_contended : cover (contended);
      cover_handed_over : cover (handed_over);
    end
  end
endmodule
