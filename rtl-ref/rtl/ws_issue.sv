// One scheduler's issue port: picks one of its eligible warps, under any policy.
module ws_issue
  import ws_config_pkg::*, ws_pkg::*;
#(
    parameter int Scheduler = 0
) (
    input logic clk_i,
    input logic rst_i,
    input logic advance_i,

    input warp_policy_e order_i,
    input warps_t       active_limit_i,  // bit `active_warps` - 1

    // Each set covers the whole SM. Only this scheduler's slots are looked at.
    input  warps_t eligible_i,
    input  warps_t owners_i,
    input  warps_t non_owners_i,
    input  warps_t long_wait_i,
    input  logic   starts_i,
    input  warps_t starting_i,
    input  warps_t resting_i,  // warps that leave the active set
    output warps_t issue_o
);
  localparam warps_t Mine = SlotsOf[Scheduler];

  warps_t older_q[WarpSlots];  // the warps that started before each
  warps_t last_q, active_q;
  logic greedy_q;  // no later warp has taken the slot of the last issue
  warps_t eligible, above_last, by_age;
  warps_t [1:0] candidates, in_turn;  // 1: among the active set; 0: among all
  logic active_full;

  assign eligible   = eligible_i & Mine;
  assign above_last = order_i == Lowest ? '0 : -last_q & ~last_q;
  assign candidates = {eligible & active_q, eligible};

  for (genvar i = 0; i < 2; i++) begin : g_turn
    warps_t above;
    assign above = candidates[i] & above_last;
    assign in_turn[i] = above != '0 ? above & -above : candidates[i] & -candidates[i];
  end

  always_comb begin
    automatic warps_t more_than = '0;  // bit n: the set has more than n members
    if (order_i == TwoLevel) begin
      for (int w = Scheduler; w < WarpSlots; w += Schedulers) begin
        if (active_q[w]) more_than = more_than << 1 | warps_t'(1);
      end
    end
    active_full = (more_than & active_limit_i) != '0;
  end

  always_comb begin
    automatic warps_t field = eligible;
    if (HasPairs && order_i == OwnerFirst) begin
      if ((eligible & owners_i) != '0) field &= owners_i;
      else if ((eligible & ~non_owners_i) != '0) field &= ~non_owners_i;
    end
    by_age = '0;
    if (order_i inside {Gto, Gty} && greedy_q && (eligible & last_q) != '0) begin
      by_age = last_q;
    end else if (eligible != '0) begin
      for (int w = Scheduler; w < WarpSlots; w += Schedulers) begin
        automatic warps_t self = warps_t'(1) << w;
        automatic warps_t rivals = (order_i == Gty ? ~older_q[w] : older_q[w]) & ~self;
        if (field[w] && (field & rivals) == '0) by_age |= self;
      end
    end

    if (order_i inside {Gto, Gty, Oldest, OwnerFirst}) issue_o = by_age;
    else issue_o = Mine & (active_full && candidates[1] != '0 ? in_turn[1] : in_turn[0]);
  end

  always_ff @(posedge clk_i) begin
    if (advance_i && starts_i) begin
      for (int w = Scheduler; w < WarpSlots; w += Schedulers) begin
        older_q[w] <= (starting_i[w] ? '1 : older_q[w]) & ~starting_i & Mine;
      end
    end

    if (rst_i) begin
      {last_q, greedy_q, active_q} <= '0;
    end else if (advance_i) begin
      if (eligible != '0) last_q <= issue_o & Mine;
      greedy_q <= eligible != '0 || greedy_q && (starting_i & last_q) == '0;
      active_q <= (active_full ? active_q : active_q | issue_o & ~long_wait_i) & ~resting_i & Mine;
    end
  end
endmodule
