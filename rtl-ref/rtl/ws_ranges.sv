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
    input logic    attempt_i,
    input shared_t offered_i,   // the carve-out on offer
    input shared_t carveout_i,  // the current one, the same if any range is live

    // A second first fit, for a partner.
    input  shared_t pair_size_i,
    output logic    pair_fits_o,
    output shared_t pair_base_o,

    // At StepRoom. Bit n of the room says that n + 1 blocks fit.
    input  demand_t [BlockSlots-1:0] demand_i,
    output slots_t                   room_o,
    output shared_t                  base_o,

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
    logic exists;
    shared_t base;
    shared_t size;
  } hole_t;

  range_t [BlockSlots-1:0] ranges_q;  // the live ones come first
  hole_t [BlockSlots-1:0] holes, holes_seen;

  // Hole h ends at range h. The one above a full list is left out, as no block slot is free then.
  always_comb begin
    automatic shared_t base = '0, size = '0;
    automatic logic exists = attempt_i;
    {holes, pair_fits_o, pair_base_o} = '0;
    for (int h = 0; h < BlockSlots && exists; h++) begin
      size = (ranges_q[h].live ? ranges_q[h].base : h == 0 ? offered_i : carveout_i) - base;
      holes[h] = '{exists: 1'b1, base: base, size: size};
      if (HasPairs && !pair_fits_o && pair_size_i <= size) begin
        {pair_fits_o, pair_base_o} = {1'b1, base};
      end
      exists = ranges_q[h].live;
      base   = ranges_q[h].limit;
    end
  end

  ws_delay #($bits(holes), cycles(StepCompare, StepRoom)) u_holes (
      .*, .data_i(holes), .data_o(holes_seen)
  );

  // Hole h has h ranges below it, so there are block slots for at most BlockSlots - h blocks.
  always_comb begin
    automatic slots_t below = '0;
    automatic logic fits = 1'b0;
    {room_o, base_o} = '0;
    for (int h = 0; h < BlockSlots && holes_seen[h].exists; h++) begin
      {below, fits} = {room_o, 1'b1};
      for (int n = 0; n < BlockSlots - h && fits; n++) begin
        fits = demand_i[n].possible && demand_i[n].shared <= holes_seen[h].size;
        if (fits) room_o |= ~(~below << n + 1);
        if (fits && n == 0 && !below[0]) base_o = holes_seen[h].base;
      end
    end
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
      list[BlockSlots] = '{ranges_q[BlockSlots-1], adding};
      list[BlockSlots].range.live = 1'b0;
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
