// One SM's shared memory: its live ranges in address order, and a first fit in the holes between.
module ws_ranges
  import ws_config_pkg::*, ws_pkg::*;
#(
    parameter int Frees = 1  // in one cycle
) (
    input logic clk_i,
    input logic rst_i,
    input logic advance_i,

    // At StepCompare.
    input logic                     attempt_i,
    input demand_t [BlockSlots-1:0] demand_i,
    input shared_t                  offered_i,   // the carve-out on offer
    input shared_t                  carveout_i,  // the current one, the same if any range is live

    // A second first fit, for a partner.
    input  shared_t pair_size_i,
    output logic    pair_fits_o,
    output shared_t pair_base_o,

    // At StepRoom. Bit n of the room says that n + 1 blocks fit.
    output slots_t  room_o,
    output shared_t base_o,

    // A range of size 0 is not kept, and freeing its slot does nothing.
    input logic              reserve_i,
    input slot_t             reserve_slot_i,
    input shared_t           reserve_base_i,
    input shared_t           reserve_size_i,
    input logic [Frees-1:0]  free_i,
    input slot_t [Frees-1:0] free_slot_i
);
  typedef struct packed {
    logic live;
    slot_t slot;
    shared_t base;
    shared_t limit;
  } range_t;

  typedef struct packed {
    slot_count_t blocks;
    shared_t base;
  } hole_t;

  range_t [BlockSlots-1:0] ranges_q;  // the live ones come first
  hole_t [BlockSlots-1:0] holes, holes_seen;
  logic attempt_seen;

  // Hole h ends at range h. The one above a full list is left out, as no block slot is free then.
  always_comb begin
    automatic shared_t base = '0, size = '0;
    automatic logic exists = attempt_i, fits = 1'b0;
    {holes, pair_fits_o, pair_base_o} = '0;
    for (int h = 0; h < BlockSlots && exists; h++) begin
      size = (ranges_q[h].live ? ranges_q[h].base : h == 0 ? offered_i : carveout_i) - base;
      holes[h].base = base;
      fits = 1'b1;
      for (int n = 0; n < BlockSlots && fits; n++) begin
        fits = demand_i[n].possible && demand_i[n].shared <= size;
        if (fits) holes[h].blocks = slot_count_t'(n + 1);
      end
      if (HasPairs && !pair_fits_o && pair_size_i <= size) begin
        {pair_fits_o, pair_base_o} = {1'b1, base};
      end
      exists = ranges_q[h].live;
      base   = ranges_q[h].limit;
    end
  end

  ws_delay #($bits(holes) + 1, cycles(StepCompare, StepRoom)) u_holes (
      .*, .data_i({attempt_i, holes}), .data_o({attempt_seen, holes_seen})
  );

  always_comb begin
    automatic logic [bits_for(BlockSlots*BlockSlots)-1:0] blocks = '0;
    base_o = '0;
    if (attempt_seen) begin
      for (int h = BlockSlots - 1; h >= 0; h--) begin
        blocks += $bits(blocks)'(holes_seen[h].blocks);
        if (holes_seen[h].blocks != '0) base_o = holes_seen[h].base;
      end
    end
    room_o = ~(~slots_t'(0) << blocks);
  end

  // Each free closes a gap in the list, and then a reservation opens one. Whether a range lies
  // above the new one is found first, and moves with it.
  typedef struct packed {
    range_t range;
    logic   moves_up;
  } marked_t;

  always_ff @(posedge clk_i) begin
    if (rst_i) begin
      ranges_q <= '0;
    end else if (advance_i && (free_i != '0 || reserve_i)) begin
      automatic logic adding = reserve_i && reserve_size_i != '0;
      automatic marked_t [BlockSlots:0] list;
      automatic range_t carried = '{
          live: 1'b1, slot: reserve_slot_i, base: reserve_base_i,
          limit: reserve_base_i + reserve_size_i
      };
      list[BlockSlots] = '{'0, adding};
      for (int i = 0; i < BlockSlots; i++) begin
        list[i].range = ranges_q[i];
        list[i].moves_up = adding && (!ranges_q[i].live || ranges_q[i].base > reserve_base_i);
      end
      for (int f = 0; f < Frees; f++) begin
        automatic logic closed = 1'b0;
        for (int i = 0; i < BlockSlots; i++) begin
          closed |= free_i[f] && list[i].range.live && list[i].range.slot == free_slot_i[f];
          if (closed) list[i] = list[i+1];
        end
      end
      for (int i = 0; i < BlockSlots; i++) begin
        ranges_q[i] <= list[i].moves_up ? carried : list[i].range;
        if (list[i].moves_up) carried = list[i].range;
      end
    end
  end
endmodule
