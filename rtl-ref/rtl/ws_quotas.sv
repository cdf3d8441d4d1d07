// One SM's quota and counters for one tenant.
module ws_quotas
  import ws_config_pkg::*, ws_pkg::*;
(
    input logic clk_i,
    input logic rst_i,
    input logic advance_i,

    input quota_scheme_e scheme_i,
    input epoch_t        epoch_i,
    input logic          write_i,
    input quota_t        share_i,
    input logic          guaranteed_i,

    input warps_t                  starting_i,
    input logic                    starts_mine_i,
    input warps_t                  live_i,
    input warps_t                  eligible_i,
    input warps_t                  issue_i,
    input lanes_t [Schedulers-1:0] absent_i,

    output logic      unspent_o,  // it has a live warp, and gated quota left
    input  logic      refill_i,   // no tenant has
    output warps_t    held_o,
    output counters_t counters_o
);
  typedef logic signed [QuotaBits+1:0] balance_t;

  warps_t mine_q;
  quota_t share_q;
  logic guaranteed_q, gated, active, in_debt, spent;
  balance_t balance_q, share, kept, balance;
  counters_t counters_q;

  assign gated = epoch_i.gating && share_q != '0;
  assign active = gated && (mine_q & live_i) != '0;
  assign in_debt = balance_q[$left(balance_q)];
  assign spent = in_debt || balance_q == '0;
  assign unspent_o = active && !spent;
  assign held_o = gated && spent ? mine_q : '0;
  assign share = balance_t'(share_q);
  assign counters_o = counters_q;

  always_comb begin
    automatic logic keeps = 1'b1, clips = 1'b0, grants = epoch_i.starts;
    if (epoch_i.starts) begin
      case (scheme_i)
        Elastic:  keeps = epoch_i.asked && in_debt;
        Rollover: {keeps, clips} = {guaranteed_q || in_debt, guaranteed_q && balance_q >= share};
        default:  keeps = 1'b0;
      endcase
    end else begin
      grants = scheme_i != Elastic && refill_i && active && !guaranteed_q;
    end
    kept = clips ? share : keeps ? balance_q : '0;
    balance = grants ? kept + share : kept;
  end

  always_ff @(posedge clk_i) begin
    if (rst_i) begin
      {mine_q, share_q, guaranteed_q, balance_q, counters_q} <= '0;
    end else begin
      if (write_i) {share_q, guaranteed_q} <= {share_i, guaranteed_i};
      if (advance_i) begin
        automatic logic [bits_for(Schedulers*WarpSize)-1:0] lanes = '0;
        automatic warp_count_t issues = '0, idle = '0, lost = '0;
        for (int p = 0; p < Schedulers && (eligible_i & mine_q) != '0; p++) begin
          automatic warps_t ours = mine_q & SlotsOf[p];
          automatic warp_count_t passed = warp_count_t'($countones(eligible_i & ours & ~issue_i));
          idle += passed;
          if ((issue_i & ours) != '0) begin
            issues += 1;
            lanes += $bits(lanes)'(WarpSize) - $bits(lanes)'(absent_i[p]);
          end else begin
            lost += passed;
          end
        end
        mine_q <= starts_mine_i ? mine_q | starting_i : mine_q & ~starting_i;
        balance_q <= balance - (gated ? balance_t'(lanes) : '0);
        counters_q <= '{
            issues: counters_q.issues + 32'(issues),
            threads: counters_q.threads + 32'(lanes),
            idle: counters_q.idle + 32'(idle),
            lost: counters_q.lost + 32'(lost)
        };
      end
    end
  end
endmodule
