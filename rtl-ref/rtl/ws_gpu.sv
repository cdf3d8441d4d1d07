// The dispatcher and every SM's warp scheduler, with all their decisions on a trace port.
module ws_gpu
  import ws_config_pkg::*, ws_pkg::*;
(
    input logic clk_i,
    input logic rst_i,      // the `reset` event; it also loads the policies
    input logic advance_i,  // a cycle elapses on this clock

    input policy_t policy_i,

    // Taken on any clock. While `advance_i` is low, it belongs to the cycle that last elapsed.
    input  command_t command_i,
    input  write_t   write_i,
    output logic     full_o,  // a launch on this clock would be dropped

    input report_t reports_i[Sms],

    // The trace port: the decisions of the cycle that elapses next.
    output finish_t   finish_o,
    output place_t    place_o,
    output sm_trace_t sm_trace_o[Sms],

    output sm_counters_t counters_o[Sms]
);
  policy_t policy_q;
  retire_t retire[Sms];
  epoch_t epoch;

  always_ff @(posedge clk_i) if (rst_i) policy_q <= policy_i;

  ws_dispatcher u_dispatcher (.*, .policy_i(policy_q.dispatch), .retire_i(retire));

  ws_epoch u_epoch (
      .*,
      .start_i (write_i.kind == WriteEpoch),
      .length_i(policy_q.epoch_cycles),
      .seed_i  (policy_i.seed),
      .epoch_o (epoch)
  );

  for (genvar sm = 0; sm < Sms; sm++) begin : g_sm
    assign retire[sm] = sm_trace_o[sm].retire;

    ws_warp_scheduler u_warps (
        .*,
        .policy_i  (policy_q.warp),
        .sm_i      (sm_t'(sm)),
        .place_i   (place_o),
        .report_i  (reports_i[sm]),
        .epoch_i   (epoch),
        .trace_o   (sm_trace_o[sm]),
        .counters_o(counters_o[sm])
    );
  end
endmodule
