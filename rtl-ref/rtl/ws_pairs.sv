// The dispatcher's account of one SM's pairs and vacancies, and where a partner would go.
//
// A device with pairs reserves in the cycle that it compares, so no free comes between the two.
module ws_pairs
  import ws_config_pkg::*, ws_pkg::*;
(
    input logic clk_i,
    input logic rst_i,
    input logic advance_i,

    input logic     attempt_i,
    input kernel_t  kernel_i,
    input demand_t  private_i,  // what a partner in a slot of its own takes
    input slots_t   unused_i,
    input slot_t    unused_slot_i,
    input amounts_t spare_i,

    // What this partner would take, and a first fit for its range.
    output demand_t charge_o,
    input  logic    range_fits_i,
    input  shared_t range_base_i,

    output slots_t  room_o,
    output logic    refills_o,  // it takes a vacancy
    output slot_t   slot_o,
    output slot_t   partner_o,
    output shared_t base_o,

    input logic    reserve_i,
    input logic    pairing_i,
    input slot_t   reserve_slot_i,
    input shared_t reserve_base_i,

    // A free, which comes after a reservation on the same clock.
    input  logic  free_i,
    input  slot_t free_slot_i,
    output logic  stays_o,        // its slot stays, as a vacancy
    output logic  takes_along_o,  // or its partner's vacancy goes with it
    output slot_t along_o
);
  kernel_t kernel_q[BlockSlots];
  slot_t partner_q[BlockSlots];
  shared_t base_q[BlockSlots];
  slots_t linked_q, vacancy_q;  // a linked slot has a partner, or is a vacancy

  slots_t mine, vacancies, lone;
  slot_t vacancy, first_lone;
  logic fits;

  always_comb begin
    mine = '0;
    for (int s = 0; s < BlockSlots && attempt_i; s++) mine[s] = kernel_q[s] == kernel_i;
  end
  assign vacancies = mine & vacancy_q;
  assign lone = mine & ~unused_i & ~linked_q;
  ws_index #(BlockSlots) u_vacancy (.onehot_i(vacancies & -vacancies), .index_o(vacancy));
  ws_index #(BlockSlots) u_lone (.onehot_i(lone & -lone), .index_o(first_lone));

  assign refills_o = vacancies != '0;
  assign slot_o = refills_o ? vacancy : unused_slot_i;
  assign partner_o = refills_o ? partner_q[vacancy] : first_lone;
  assign base_o = refills_o && PairsShareMemory ? base_q[vacancy] : range_base_i;

  always_comb begin
    charge_o = private_i;
    if (refills_o && PairsShareMemory) charge_o.shared = '0;
    if (refills_o && PairsShareRegisters) charge_o.pools = '0;
  end
  ws_fits #(1) u_fits (
      .wanted_i(refills_o || unused_i != '0), .demand_i(charge_o), .spare_i, .fits_o(fits)
  );
  assign room_o = fits && range_fits_i ? ~(~slots_t'(0) << $countones(vacancies | lone)) : '0;

  logic pairs;
  slots_t linked, vacant;

  assign pairs = reserve_i && pairing_i;
  assign linked = linked_q | slots_t'(pairs) << slot_o | slots_t'(pairs) << partner_o;
  assign vacant = vacancy_q & ~(slots_t'(pairs) << slot_o);
  assign along_o = partner_q[free_slot_i];
  assign takes_along_o = free_i && linked_q[free_slot_i] && vacant[along_o];
  assign stays_o = free_i && linked[free_slot_i] && !takes_along_o;

  always_ff @(posedge clk_i) begin
    if (advance_i && reserve_i) begin
      kernel_q[reserve_slot_i] <= kernel_i;
      base_q[reserve_slot_i]   <= reserve_base_i;
    end
    if (advance_i && pairs) begin
      partner_q[slot_o] <= partner_o;
      partner_q[partner_o] <= slot_o;
    end

    if (rst_i) begin
      {linked_q, vacancy_q} <= '0;
    end else if (advance_i) begin
      automatic slots_t freed = slots_t'(1) << free_slot_i, along = slots_t'(1) << along_o;
      linked_q  <= takes_along_o ? linked & ~freed & ~along : linked;
      vacancy_q <= takes_along_o ? vacant & ~along : stays_o ? vacant | freed : vacant;
    end
  end
endmodule
