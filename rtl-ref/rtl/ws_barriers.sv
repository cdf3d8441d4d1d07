// The named barriers of every block on one SM.
module ws_barriers
  import ws_config_pkg::*, ws_pkg::*;
(
    input logic clk_i,
    input logic rst_i,
    input logic advance_i,

    input warps_t live_i,
    input warps_t owned_i[BlockSlots],
    input slots_t filling_i,
    input slots_t retiring_i,
    input slots_t preempted_i,  // its barriers stay shut, and its warps exit even from there
    input warps_t exits_i,

    input arrival_t [Schedulers-1:0] arrivals_i,

    output warps_t stopping_o,  // warps that arrive and wait in this cycle
    output warps_t waiting_o,
    output warps_t released_o
);
  typedef logic [BarrierIds-1:0] ids_t;
  typedef logic signed [$bits(warp_t):0] spare_t;

  ids_t [BlockSlots-1:0] open_q, complete;  // an open barrier has arrivals
  logic counted_q[BlockSlots][BarrierIds];  // its arrivals gave a count
  spare_t spare_q[BlockSlots][BarrierIds];  // the arrivals that it takes before the last one
  warps_t waiting_q, at_q[BarrierIds];  // `at_q` has the barrier that each warp last arrived at
  warps_t arriving;

  assign waiting_o = waiting_q;

  // An arrival that expects all members always waits, so such a barrier needs no count of them:
  // it is complete when the block has no warp left that is anywhere else.
  always_comb begin
    automatic warps_t waiters = '0;
    complete   = '0;
    released_o = '0;
    if (open_q != '0) begin
      for (int s = 0; s < BlockSlots; s++) begin
        for (int b = 0; b < BarrierIds && open_q[s] >> b != '0; b++) begin
          waiters = owned_i[s] & waiting_q & at_q[b];
          complete[s][b] = open_q[s][b] && !preempted_i[s] && (counted_q[s][b] ? spare_q[s][b] < 0
              : !filling_i[s] && (owned_i[s] & live_i & ~waiters) == '0);
          if (complete[s][b]) released_o |= waiters;
        end
      end
    end
  end

  always_comb begin
    arriving   = '0;
    stopping_o = '0;
    for (int p = 0; p < Schedulers; p++) begin
      arriving |= arrivals_i[p].warp & SlotsOf[p];
      if (arrivals_i[p].waits) stopping_o |= arrivals_i[p].warp & SlotsOf[p];
    end
  end

  always_ff @(posedge clk_i) begin
    if (advance_i && arriving != '0) begin
      for (int b = 0; b < BarrierIds; b++) begin
        automatic warps_t at = at_q[b] & ~arriving;
        for (int p = 0; p < Schedulers; p++) begin
          if (arrivals_i[p].barrier == barrier_t'(b)) at |= arrivals_i[p].warp & SlotsOf[p];
        end
        at_q[b] <= at;
      end
    end

    if (rst_i) begin
      open_q <= '0;
      waiting_q <= '0;
    end else if (advance_i) begin
      automatic ids_t [BlockSlots-1:0] open = open_q & ~complete;
      if (arriving != '0 || retiring_i != '0) begin
        for (int s = 0; s < BlockSlots; s++) begin
          if ((owned_i[s] & arriving) != '0) begin
            for (int b = 0; b < BarrierIds; b++) begin
              automatic warp_count_t arrivals = '0, count = '0;
              for (int p = 0; p < Schedulers; p++) begin
                if ((owned_i[s] & arrivals_i[p].warp & SlotsOf[p]) != '0 &&
                    arrivals_i[p].barrier == barrier_t'(b)) begin
                  arrivals += 1;
                  count = arrivals_i[p].count;
                end
              end
              if (arrivals != '0) begin
                automatic spare_t spare = open[s][b] ? spare_q[s][b] : spare_t'(count) - 1'b1;
                spare_q[s][b] <= spare - spare_t'(arrivals);
                counted_q[s][b] <= count != '0;
                open[s][b] = 1'b1;
              end
            end
          end
          if (retiring_i[s]) open[s] = '0;
        end
      end
      open_q <= open;
      waiting_q <= (waiting_q & ~released_o | stopping_o) & ~(HasTenants ? exits_i : '0);
    end
  end
endmodule
