// `ws_gpu` with a register on every port, so that paths into and out of it are timed too.
module ws_registered_gpu
  import ws_config_pkg::*, ws_pkg::*;
(
    input  logic      clk_i,
    input  logic      rst_i,
    input  logic      advance_i,
    input  policy_t   policy_i,
    input  command_t  command_i,
    input  write_t    write_i,
    output logic      full_o,
    input  report_t   reports_i [Sms],
    output finish_t   finish_o,
    output place_t    place_o,
    output sm_trace_t sm_trace_o[Sms],

    output sm_counters_t counters_o[Sms]  // registers already
);
  logic rst_q, advance_q, full;
  policy_t policy_q;
  command_t command_q;
  write_t write_q;
  report_t reports_q[Sms];
  finish_t finish;
  place_t place;
  sm_trace_t sm_trace[Sms];

  ws_gpu u_gpu (
      .clk_i,
      .rst_i     (rst_q),
      .advance_i (advance_q),
      .policy_i  (policy_q),
      .command_i (command_q),
      .write_i   (write_q),
      .full_o    (full),
      .reports_i (reports_q),
      .finish_o  (finish),
      .place_o   (place),
      .sm_trace_o(sm_trace),
      .counters_o
  );

  always_ff @(posedge clk_i) begin
    {rst_q, advance_q, policy_q} <= {rst_i, advance_i, policy_i};
    {command_q, write_q} <= {command_i, write_i};
    {full_o, finish_o, place_o} <= {full, finish, place};
    reports_q <= reports_i;
    sm_trace_o <= sm_trace;
  end
endmodule
