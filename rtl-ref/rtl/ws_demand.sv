// What 1 to BlockSlots blocks of a kernel would take from an SM. With this one table, every SM
// finds its room by comparing, and none has to divide.
module ws_demand
  import ws_config_pkg::*, ws_pkg::*;
(
    input logic clk_i,
    input logic rst_i,
    input logic advance_i,

    // At StepFetch.
    input logic       valid_i,
    input footprint_t footprint_i,

    // At StepDemand.
    output logic                     valid_o,
    output footprint_t               footprint_o,
    output demand_t [BlockSlots-1:0] demand_o,  // entry n is for n + 1 blocks
    output demand_t                  private_o  // for one partner
);
  // Some blocks' warps, as they are dealt to the pools.
  typedef logic [bits_for((WarpSlots+Schedulers-1)/Schedulers)-1:0] share_t;
  typedef struct packed {
    logic possible;
    warp_count_t warps;
    share_t [Schedulers-1:0] shares;
  } dealt_t;

  function automatic dealt_t deal(int unsigned warps);
    deal.possible = warps <= WarpSlots;
    deal.warps = warp_count_t'(warps);
    for (int unsigned turn = 0; turn < Schedulers; turn++) begin
      deal.shares[turn] = share_t'((warps + Schedulers - 1 - turn) / Schedulers);
    end
  endfunction

  function automatic demand_t demand_of(int unsigned blocks, dealt_t dealt, footprint_t block);
    int unsigned shared = blocks * block.shared;
    int unsigned barriers = blocks * block.barriers;
    demand_t demand;
    demand.warps = dealt.warps;
    demand.shared = shared_t'(shared);
    demand.barriers = barriers_t'(barriers);
    demand.possible = dealt.possible && shared >> $bits(shared_t) == 0;
    demand.possible &= barriers >> $bits(barriers_t) == 0;
    for (int turn = 0; turn < Schedulers; turn++) begin
      int unsigned registers = 32'(dealt.shares[turn]) * block.registers;
      demand.pools[turn] = registers_t'(registers);
      demand.possible &= registers >> $bits(registers_t) == 0;
    end
    return demand;
  endfunction

  dealt_t [BlockSlots-1:0] dealing, dealings;

  always_comb begin
    dealing = '0;
    if (valid_i) begin
      for (int n = 0; n < BlockSlots; n++) dealing[n] = deal((n + 1) * footprint_i.warps);
    end
  end

  ws_delay #($bits(dealing), cycles(StepFetch, StepDemand)) u_dealt (
      .*, .data_i(dealing), .data_o(dealings)
  );
  ws_delay #($bits(footprint_t) + 1, cycles(StepFetch, StepDemand)) u_footprint (
      .*, .data_i({valid_i, footprint_i}), .data_o({valid_o, footprint_o})
  );

  always_comb begin
    demand_o = '0;
    if (valid_o) begin
      for (int n = 0; n < BlockSlots; n++) demand_o[n] = demand_of(n + 1, dealings[n], footprint_o);
    end
  end

  always_comb begin
    automatic footprint_t partner = footprint_o;
    if (PairsShareMemory) partner.shared = shared_t'(partner.private_need);
    else partner.registers = registers_t'(partner.private_need);
    private_o = HasPairs ? demand_of(1, dealings[0], partner) : '0;
  end
endmodule
