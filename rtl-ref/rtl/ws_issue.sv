// One scheduler's issue port: picks one of its eligible warps, under any policy.
//
// Each policy narrows the field to the warps that it favours, if any is eligible, and takes the
// first of them: by age, in turn, or by slot.
module ws_issue
  import ws_config_pkg::*, ws_pkg::*;
#(
    parameter int Scheduler = 0
) (
    input logic clk_i,
    input logic rst_i,
    input logic advance_i,

    input warp_policy_e order_i,
    input warp_count_t  active_warps_i,

    // Each set covers the whole SM. Only this scheduler's slots are looked at.
    input  warps_t eligible_i,
    input  warps_t owners_i,
    input  warps_t non_owners_i,
    input  warps_t long_wait_i,
    input  logic   starts_i,
    input  warps_t starting_i,
    input  warps_t exits_i,
    input  warps_t resting_i,  // other warps that leave the active set
    output warps_t issue_o
);
  localparam warps_t Mine = SlotsOf[Scheduler];

  warps_t before_q[WarpSlots];  // by age if the policy is, else by slot
  warps_t last_q;  // the last issue, if the policy goes in turn
  warps_t favoured_q;  // the active set, or the warp that a greedy policy stays with
  logic full_q;  // the active set is; counting it would delay the pick
  warps_t eligible, field;
  logic greedy, by_age, in_turn;

  assign greedy = order_i inside {Gto, Gty};
  assign by_age = greedy || order_i inside {Oldest, OwnerFirst};
  assign in_turn = !(by_age || order_i == Lowest);
  assign eligible = eligible_i & Mine;

  always_comb begin
    field = eligible;
    if (HasPairs && order_i == OwnerFirst) begin
      if ((eligible & owners_i) != '0) field &= owners_i;
      else if ((eligible & ~non_owners_i) != '0) field &= ~non_owners_i;
    end
    if ((greedy || full_q) && (eligible & favoured_q) != '0) field &= favoured_q;
  end

  ws_first #(WarpSlots, Scheduler, Schedulers) u_first (
      .set_i(field), .before_i(before_q), .early_i(-last_q & ~last_q), .first_o(issue_o)
  );

  always_ff @(posedge clk_i) begin
    if (rst_i) begin
      {last_q, favoured_q, full_q} <= '0;
      for (int w = Scheduler; w < WarpSlots; w += Schedulers) before_q[w] <= '1;
    end else if (advance_i) begin
      if (greedy) begin
        favoured_q <= (eligible != '0 ? issue_o : favoured_q) & ~exits_i & Mine;
      end else if (order_i == TwoLevel) begin
        automatic warps_t staying = ~exits_i & ~resting_i & Mine;
        automatic warps_t joining = full_q ? '0 : issue_o & ~favoured_q & ~long_wait_i & staying;
        automatic logic one_short = warp_count_t'($countones(favoured_q)) == active_warps_i - 1'b1;
        favoured_q <= favoured_q & staying | joining;
        full_q <= (favoured_q & ~staying) == '0 && (full_q || one_short && joining != '0);
      end

      if (in_turn && eligible != '0) last_q <= issue_o & Mine;
      if (by_age && starts_i) begin
        for (int w = Scheduler; w < WarpSlots; w += Schedulers) begin
          if (order_i == Gty) before_q[w] <= starting_i[w] ? '0 : before_q[w] | starting_i;
          else before_q[w] <= starting_i[w] ? '1 : before_q[w] & ~starting_i;
        end
      end
    end
  end
endmodule
