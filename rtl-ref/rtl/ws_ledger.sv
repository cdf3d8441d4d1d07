// The dispatcher's account of one SM: what is free there, and the room that it leaves.
module ws_ledger
  import ws_config_pkg::*, ws_pkg::*;
(
    input logic clk_i,
    input logic rst_i,
    input logic advance_i,

    // At StepCompare.
    input  logic                     attempt_i,
    input  demand_t [BlockSlots-1:0] demand_i,
    input  demand_t                  private_i,
    input  kernel_t                  kernel_i,
    input  shared_t                  carveout_i,
    input  logic                     tpc_idle_i,
    output logic                     idle_o,

    // At StepRoom.
    input demand_t [BlockSlots-1:0] late_demand_i,

    // At StepChoose. Bit n says that n + 1 blocks fit.
    output slots_t room_o,
    output slots_t pair_room_o,

    // At StepReserve.
    output offer_t  offer_o,
    output offer_t  pair_offer_o,
    input  logic    pairing_i,
    input  logic    reserve_i,
    input  logic    tpc_reserve_i,  // on this SM or another of its TPC
    input  demand_t charge_i,

    // Seen by the attempt that starts in the next cycle.
    input free_t freed_i
);
  slots_t unused_q, unused_count_q;  // bit n of the count says that more than n are
  amounts_t free_q, held_q[BlockSlots];
  scheduler_t next_pool_q;
  shared_t carveout_q;

  logic free;
  slot_t free_slot;

  ws_delay #($bits(slot_t) + 1, cycles(StepHead, StepCompare)) u_free (
      .*, .data_i({freed_i.valid, freed_i.slot}), .data_o({free, free_slot})
  );

  // The block that is reserved: a whole one, or a partner.
  offer_t offer;
  demand_t pair_charge, demand;

  assign offer  = HasPairs && pairing_i ? pair_offer_o : offer_o;
  assign demand = HasPairs && pairing_i ? pair_charge : charge_i;

  // A demand counts its pools from the one that is next in turn.
  amounts_t spare, charge;

  always_comb begin
    spare = free_q;
    for (int next = 1; next < Schedulers; next++) begin
      if (next_pool_q == scheduler_t'(next)) begin
        for (int p = 0; p < Schedulers; p++) spare.pools[p] = free_q.pools[(next+p)%Schedulers];
      end
    end
  end

  always_comb begin
    charge = '{warps: demand.warps, barriers: demand.barriers, pools: demand.pools};
    for (int next = 1; next < Schedulers && reserve_i; next++) begin
      if (next_pool_q == scheduler_t'(next)) begin
        for (int p = 0; p < Schedulers; p++) charge.pools[(next+p)%Schedulers] = demand.pools[p];
      end
    end
  end

  // StepCompare.

  slots_t counted_room;
  slot_t slot;
  shared_t carveout;
  logic admits;

  assign idle_o   = unused_count_q[BlockSlots-1];
  assign carveout = tpc_idle_i ? carveout_i : carveout_q;
  assign admits   = attempt_i && (tpc_idle_i || carveout_i <= carveout_q);
  ws_index #(BlockSlots) u_slot_index (.onehot_i(unused_q & -unused_q), .index_o(slot));
  ws_fits #(BlockSlots) u_fits (
      .wanted_i(admits ? unused_count_q : '0), .demand_i, .spare_i(spare), .fits_o(counted_room)
  );

  // StepRoom.

  localparam int Frees = PairsShareMemory ? 2 : 1;
  slots_t counted_room_seen, ranged_room;
  shared_t base, pair_base;
  logic pair_fits, refills, stays, takes_along;
  slot_t along;

  ws_ranges #(Frees) u_ranges (
      .*,
      .attempt_i     (attempt_i && (HasPairs || unused_count_q[0])),
      .offered_i     (carveout),
      .carveout_i    (carveout_q),
      .pair_size_i   (pair_charge.shared),
      .pair_fits_o   (pair_fits),
      .pair_base_o   (pair_base),
      .demand_i      (late_demand_i),
      .room_o        (ranged_room),
      .base_o        (base),
      .reserve_slot_i(offer.slot),
      .reserve_base_i(offer.base),
      .reserve_size_i(demand.shared),
      .free_i        (Frees'({takes_along, free && !(PairsShareMemory && stays)})),
      .free_slot_i   ((Frees * $bits(slot_t))'({along, free_slot}))
  );
  ws_delay #(BlockSlots, cycles(StepCompare, StepRoom)) u_counted (
      .*, .data_i(counted_room), .data_o(counted_room_seen)
  );
  ws_delay #(BlockSlots, cycles(StepRoom, StepChoose)) u_room (
      .*, .data_i(counted_room_seen & ranged_room), .data_o(room_o)
  );

  if (HasPairs) begin : g_pairs
    ws_pairs u_pairs (
        .*,
        .attempt_i     (admits),
        .unused_i      (unused_q),
        .unused_slot_i (slot),
        .spare_i       (spare),
        .charge_o      (pair_charge),
        .range_fits_i  (pair_fits),
        .range_base_i  (pair_base),
        .room_o        (pair_room_o),
        .refills_o     (refills),
        .slot_o        (pair_offer_o.slot),
        .partner_o     (pair_offer_o.partner),
        .base_o        (pair_offer_o.base),
        .reserve_slot_i(offer.slot),
        .reserve_base_i(offer.base),
        .free_i        (free),
        .free_slot_i   (free_slot),
        .stays_o       (stays),
        .takes_along_o (takes_along),
        .along_o       (along)
    );
    assign pair_offer_o.carveout = carveout;
  end else begin : g_no_pairs
    logic unused;
    assign unused = ^{private_i, kernel_i, pair_fits, pair_base};
    assign {pair_charge, pair_room_o, pair_offer_o, refills, stays, takes_along, along} = '0;
  end

  // StepReserve.

  ws_delay #($bits(slot) + $bits(carveout), cycles(StepCompare, StepReserve)) u_offer (
      .*, .data_i({slot, carveout}), .data_o({offer_o.slot, offer_o.carveout})
  );
  ws_delay #($bits(base), cycles(StepRoom, StepReserve)) u_base (
      .*, .data_i(base), .data_o(offer_o.base)
  );
  assign offer_o.partner = '0;

  // A block that takes a vacancy takes no new slot, and may inherit its registers.
  logic takes_slot, inherits;

  assign takes_slot = reserve_i && !(pairing_i && refills);
  assign inherits   = PairsShareRegisters && pairing_i && refills;

  always_ff @(posedge clk_i) begin
    if (advance_i && tpc_reserve_i) carveout_q <= offer_o.carveout;
    if (advance_i && reserve_i && !inherits) held_q[offer.slot] <= charge;

    if (rst_i) begin
      {unused_q, unused_count_q} <= '1;
      free_q.warps <= warp_count_t'(WarpSlots);
      free_q.barriers <= barriers_t'(BarrierGranules);
      free_q.pools <= {Schedulers{registers_t'(PoolGranules)}};
      next_pool_q <= '0;
    end else if (advance_i && (reserve_i || free)) begin
      automatic amounts_t taken = reserve_i ? charge : '0;
      automatic amounts_t given = free ? held_q[free_slot] : '0;
      automatic pools_t also = PairsShareRegisters && takes_along ? held_q[along].pools : '0;
      automatic slots_t unused = unused_q, count = unused_count_q;
      if (PairsShareRegisters && stays) given.pools = '0;
      if (takes_slot) {unused[offer.slot], count} = {1'b0, count >> 1};
      if (free && !stays) {unused[free_slot], count} = {1'b1, slots_t'({count, 1'b1})};
      if (takes_along) {unused[along], count} = {1'b1, slots_t'({count, 1'b1})};
      {unused_q, unused_count_q} <= {unused, count};
      free_q.warps <= free_q.warps - taken.warps + given.warps;
      free_q.barriers <= free_q.barriers - taken.barriers + given.barriers;
      for (int p = 0; p < Schedulers; p++) begin
        free_q.pools[p] <= free_q.pools[p] - taken.pools[p] + given.pools[p] + also[p];
      end
      next_pool_q <= scheduler_t'((32'(next_pool_q) + 32'(taken.warps)) % Schedulers);
    end
  end
endmodule
