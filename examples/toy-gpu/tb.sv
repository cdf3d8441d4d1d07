// Hands toy_gpu random blocks, resets it once in mid-run, and ends when it is idle, or hangs.
// verilator lint_off PROCASSINIT
module tb #(
    parameter bit Bug = 1'b0,
    parameter int Blocks = 300
);
  logic clk = 1'b0;
  initial forever #5 clk = !clk;

  logic [31:0] dice = 32'd1;
  int cycle = 0, sent = 0;
  logic req_ready, idle;
  wire rst = cycle < 2 || cycle == 1000;
  wire req_valid = !rst && sent < Blocks;

  toy_gpu #(.Bug(Bug)) dut (
      .clk, .rst, .req_valid, .req_ready, .idle,
      .req_tag(8'(sent)),
      .req_warps(4'(dice[31:16] % 6) + 4'd1),
      .req_shared(13'(dice[27:16] % 3000)),
      .req_length(dice[15:12]),
      .operands(dice[31:16] | dice[23:8])
  );

  string waveform;
  initial
    if ($value$plusargs("waveform=%s", waveform)) begin
      $dumpfile(waveform);
      $dumpvars(0, dut);
    end

  always @(posedge clk) begin
    dice  <= dice * 32'd1664525 + 32'd1013904223;
    cycle <= cycle + 1;
    if (req_valid && req_ready) sent <= sent + 1;
    if (sent == Blocks && idle || cycle == 50 * Blocks) $finish(0);
  end
endmodule
// verilator lint_on PROCASSINIT
