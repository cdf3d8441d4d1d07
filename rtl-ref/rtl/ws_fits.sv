// How many of a list of growing demands fit in an SM's counted resources.
module ws_fits
  import ws_config_pkg::*, ws_pkg::*;
#(
    parameter int Count = 1
) (
    input  logic [Count-1:0]    wanted_i,  // the first few
    input  demand_t [Count-1:0] demand_i,
    input  amounts_t            spare_i,   // its pools in the order of a demand's
    output logic [Count-1:0]    fits_o
);
  always_comb begin
    automatic logic fits = wanted_i[0];
    fits_o = '0;
    for (int n = 0; n < Count && fits; n++) begin
      fits = wanted_i[n] && demand_i[n].possible && demand_i[n].warps <= spare_i.warps;
      fits &= BarrierGranules == 0 || demand_i[n].barriers <= spare_i.barriers;
      for (int p = 0; p < Schedulers; p++) fits &= demand_i[n].pools[p] <= spare_i.pools[p];
      fits_o[n] = fits;
    end
  end
endmodule
