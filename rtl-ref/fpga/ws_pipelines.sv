// A stand-in for one SM's pipelines. It runs no program: a random draw in each cycle says whether
// the warps that issue then exit, arrive at a barrier, or sleep until their turn comes round.
module ws_pipelines
  import ws_config_pkg::*, ws_pkg::*, ws_map_pkg::*;
#(
    parameter int Sm = 0
) (
    input logic clk_i,
    input logic rst_i,
    input logic stir_i,    // the draw moves on
    input logic decide_i,  // once in each cycle, when `trace_i` has its decisions

    input  reg_pipelines_t odds_i,
    input  sm_trace_t      trace_i,
    output report_t        report_o,
    output logic           new_ready_o,
    output logic           new_needs_o
);
  logic [35:0] draw_q;
  logic ends_q, arrives_q, sleeps_q;
  logic counted, waits, common, memory;
  logic [1:0] wide;
  warps_t turn_q, live_q, victims, sleeping, ready;
  slot_t slot_q[WarpSlots];

  assign {counted, waits, common, memory, wide} = draw_q[33:28];
  assign sleeping = sleeps_q ? trace_i.issue : '0;
  assign ready = (report_o.ready | turn_q) & ~sleeping;

  // There is nothing to save, so a preempted block's warps exit at once.
  always_comb begin
    victims = '0;
    if (HasTenants && trace_i.preempt.valid) begin
      for (int w = 0; w < WarpSlots; w++) begin
        victims[w] = live_q[w] && slot_q[w] == trace_i.preempt.slot;
      end
    end
  end

  always_ff @(posedge clk_i) begin
    if (rst_i) draw_q <= 36'h9_E377_9B97 * 36'(2 * Sm + 1);
    else if (stir_i) draw_q <= {draw_q[34:0], draw_q[35] ^ draw_q[24]};
    ends_q <= (draw_q[11:0] & odds_i.exit) == '0;
    arrives_q <= (draw_q[19:12] & odds_i.arrive) == '0;
    sleeps_q <= (draw_q[27:20] & odds_i.sleep) == '0;

    if (rst_i) begin
      {report_o, live_q, new_ready_o, new_needs_o} <= '0;
      turn_q <= 1;
    end else if (decide_i) begin
      automatic warps_t exits = (ends_q ? trace_i.issue : '0) | victims;
      // Barrier 0 is for the whole block. Barrier 1 expects one warp, and so cannot deadlock.
      automatic logic is_counted = BarrierIds > 1 && counted;

      turn_q <= turn_q << 1 | turn_q >> WarpSlots - 1;
      live_q <= (live_q | warps_t'(trace_i.start.valid) << trace_i.start.warp) & ~exits;
      if (trace_i.start.valid) slot_q[trace_i.start.warp] <= trace_i.start.slot;

      new_ready_o <= ready != report_o.ready;
      {report_o.ready, report_o.long_wait, report_o.exits} <= {ready, ~ready, exits};
      if (HasPairs) begin
        new_needs_o <= sleeping != '0;
        report_o.common <= common ? report_o.common | sleeping : report_o.common & ~sleeping;
        report_o.memory <= memory ? report_o.memory | sleeping : report_o.memory & ~sleeping;
      end
      for (int p = 0; p < Schedulers; p++) begin
        report_o.absent[p] <= HasTenants && wide == '0 ? lanes_t'(WarpSize / 2) : '0;
        report_o.arrivals[p] <= '{
            warp: arrives_q ? trace_i.issue & ~exits & SlotsOf[p] : '0,
            waits: waits || !is_counted,
            barrier: barrier_t'(is_counted),
            count: warp_count_t'(is_counted)
        };
      end
    end
  end
endmodule
