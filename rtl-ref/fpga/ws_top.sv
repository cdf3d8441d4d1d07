// The FPGA top: the schedulers and a stand-in for the SMs' pipelines, behind SPI. See docs/fpga.md.
module ws_top
  import ws_config_pkg::*, ws_pkg::*, ws_map_pkg::*;
(
    input logic clk_i,
    input logic rst_ni,  // low for at least 4 clocks after power-up

    input  logic spi_sck_i,
    input  logic spi_cs_ni,
    input  logic spi_copi_i,
    output logic spi_cipo_o,

    output logic irq_o  // the trace has words that the host has not had
);
  if (Sms > MaxSms || WarpSlots > MaxSlots || BlockSlots > MaxSlots || KernelSlots > MaxKernels
      || Tenants > MaxTenants || IdBits < $bits(kernel_t) || BlockBits != 16 || StreamBits != 8
      || PriorityBits != 4 || LocalBits != 16 || QuotaBits != 20) begin : g_refuse
    $error("the register map has no room for these parameters; docs/fpga.md has its limits");
  end

  localparam int Records = 5 + 11 * Sms;

  logic [1:0] rst_q;
  always_ff @(posedge clk_i) rst_q <= {rst_q[0], !rst_ni};

  // The host's side.

  logic request, restart, started, pending, take, reset;
  logic [7:0] address;
  logic [4:0] word_index;
  logic [15:0] available;
  logic [31:0] value, reply, last_cycle, trace_word;
  reg_pipelines_t odds;
  policy_t policy, seeded_policy;
  command_t command;
  write_t write;
  sm_counters_t counters[Sms];

  ws_spi u_spi (
      .clk_i,
      .sck_i    (spi_sck_i),
      .cs_ni    (spi_cs_ni || !rst_ni),  // a reply that a reset cuts must fail its CRC
      .copi_i   (spi_copi_i),
      .cipo_o   (spi_cipo_o),
      .request_o(request),
      .address_o(address),
      .value_o  (value),
      .word_o   (word_index),
      .reply_i  (reply)
  );

  ws_registers u_registers (
      .clk_i,
      .rst_i       (rst_q[1]),
      .request_i   (request),
      .address_i   (address),
      .value_i     (value),
      .word_i      (word_index),
      .reply_o     (reply),
      .restart_o   (restart),
      .started_o   (started),
      .until_o     (last_cycle),
      .odds_o      (odds),
      .policy_o    (policy),
      .pending_o   (pending),
      .take_i      (take),
      .reset_o     (reset),
      .command_o   (command),
      .write_o     (write),
      .available_i (available),
      .trace_word_i(trace_word),
      .counters_i  (counters)
  );

  always_ff @(posedge clk_i) irq_o <= available != '0;

  // The GPU.

  logic busy, decide, advance, unused_full;
  draw_t drawn_q;
  report_t reports[Sms];
  sms_t new_ready, new_needs;
  finish_t finish, finish_q;
  place_t place, place_q;
  sm_trace_t sm_trace[Sms], sm_trace_q[Sms];

  // The throttle's draws depend on the cycle's number, which a `reset` event does not change.
  always_ff @(posedge clk_i) begin
    if (restart) drawn_q <= '0;
    else if (advance) drawn_q <= drawn_q + draw_t'(DrawStep);
  end
  always_comb begin
    seeded_policy = policy;
    seeded_policy.seed += drawn_q;
  end

  ws_gpu u_gpu (
      .clk_i,
      .rst_i     (reset),
      .advance_i (advance),
      .policy_i  (seeded_policy),
      .command_i (command),
      .write_i   (write),
      .full_o    (unused_full),
      .reports_i (reports),
      .finish_o  (finish),
      .place_o   (place),
      .sm_trace_o(sm_trace),
      .counters_o(counters)
  );

  always_ff @(posedge clk_i) begin
    {finish_q, place_q} <= {finish, place};
    sm_trace_q <= sm_trace;
  end

  for (genvar sm = 0; sm < Sms; sm++) begin : g_sm
    ws_pipelines #(sm) u_pipelines (
        .clk_i,
        .rst_i      (reset),
        .stir_i     (busy),
        .decide_i   (decide),
        .odds_i     (odds),
        .trace_i    (sm_trace_q[sm]),
        .report_o   (reports[sm]),
        .new_ready_o(new_ready[sm]),
        .new_needs_o(new_needs[sm])
    );
  end

  // The trace.

  logic [Records-1:0] valid;
  logic [Records-1:0][31:0] words;
  logic [31:0] pushed;
  logic room, push;

  ws_records u_records (
      .finish_i   (finish_q),
      .place_i    (place_q),
      .sm_trace_i (sm_trace_q),
      .reports_i  (reports),
      .new_ready_i(new_ready),
      .new_needs_i(new_needs),
      .valid_o    (valid),
      .words_o    (words)
  );

  ws_sequencer #(Records) u_sequencer (
      .clk_i,
      .rst_i    (restart),
      .started_i(started),
      .until_i  (last_cycle),
      .pending_i(pending),
      .take_o   (take),
      .busy_o   (busy),
      .decide_o (decide),
      .advance_o(advance),
      .valid_i  (valid),
      .words_i  (words),
      .room_i   (room),
      .push_o   (push),
      .word_o   (pushed)
  );

  // The cycle's number and its pause are two more words.
  ws_fifo #(Records + 2) u_fifo (
      .clk_i,
      .rst_i      (restart),
      .push_i     (push),
      .word_i     (pushed),
      .room_o     (room),
      .free_i     (request && address == RegTrace),
      .position_i (value[15:0]),
      .offset_i   (word_index - 1'b1),
      .word_o     (trace_word),
      .available_o(available)
  );
endmodule
