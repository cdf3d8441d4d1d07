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
  warps_t waiting_q;
  warps_t at_q[$bits(barrier_t)];  // each bit of the barrier that each warp last arrived at
  warps_t arriving;

  assign waiting_o = waiting_q;

  // An arrival that expects all members always waits, so such a barrier needs no count of them:
  // it is complete when the block has no warp left that is anywhere else.
  always_comb begin
    automatic warps_t here = '0, opening = '0, freed = '0;
    complete = '0;
    if (open_q != '0) begin
      for (int s = 0; s < BlockSlots; s++) begin
        opening = '0;
        for (int b = 0; b < BarrierIds && open_q[s] >> b != '0; b++) begin
          here = '1;
          for (int i = 0; i < $bits(barrier_t); i++) here &= b[i] ? at_q[i] : ~at_q[i];
          complete[s][b] = open_q[s][b] && !preempted_i[s] && (counted_q[s][b] ? spare_q[s][b] < 0
              : !filling_i[s] && (owned_i[s] & (live_i & ~(waiting_q & here))) == '0);
          if (complete[s][b]) opening |= here;
        end
        freed |= owned_i[s] & opening;
      end
    end
    released_o = freed & waiting_q;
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
      for (int i = 0; i < $bits(barrier_t); i++) begin
        automatic warps_t ones = '0;
        for (int p = 0; p < Schedulers; p++) if (arrivals_i[p].barrier[i]) ones |= SlotsOf[p];
        at_q[i] <= at_q[i] & ~arriving | ones & arriving;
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
              automatic logic arrives = 1'b0;
              automatic scheduler_t further = '0;  // the arrivals after the first
              automatic warp_count_t count = arrivals_i[0].count;
              for (int p = 0; p < Schedulers; p++) begin
                if ((owned_i[s] & arrivals_i[p].warp & SlotsOf[p]) != '0 &&
                    arrivals_i[p].barrier == barrier_t'(b)) begin
                  further += scheduler_t'(arrives);
                  {arrives, count} = {1'b1, arrivals_i[p].count};
                end
              end
              if (arrives) begin
                automatic logic counting = open_q[s][b] && counted_q[s][b] && spare_q[s][b] >= 0;
                automatic spare_t spare = counting ? spare_q[s][b] : spare_t'(count) - 1'b1;
                spare_q[s][b] <= spare + ~spare_t'(further);  // less 1 + `further`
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
