// Delays a value by a number of cycles, which may be 0. Zeros come out until the first value does.
module ws_delay #(
    parameter int Width  = 1,
    parameter int Cycles = 1
) (
    input  logic             clk_i,
    input  logic             rst_i,
    input  logic             advance_i,
    input  logic [Width-1:0] data_i,
    output logic [Width-1:0] data_o
);
  localparam int LongestShift = 8;

  if (Cycles == 0) begin : g_wire
    logic unused;
    assign unused = ^{clk_i, rst_i, advance_i};
    assign data_o = data_i;

  end else if (Cycles <= LongestShift) begin : g_shift
    logic [Cycles-1:0][Width-1:0] line_q;
    assign data_o = line_q[Cycles-1];

    always_ff @(posedge clk_i) begin
      if (rst_i) line_q <= '0;
      else if (advance_i) line_q <= (Cycles * Width)'({line_q, data_i});
    end

  end else begin : g_ring
    typedef logic [$clog2(Cycles)-1:0] index_t;
    logic [Width-1:0] ring_q[Cycles];
    index_t index_q;
    logic filled_q, wraps;

    assign wraps  = index_q == index_t'(Cycles - 1);
    assign data_o = filled_q ? ring_q[index_q] : '0;

    always_ff @(posedge clk_i) begin
      if (rst_i) begin
        index_q  <= '0;
        filled_q <= 1'b0;
      end else if (advance_i) begin
        ring_q[index_q] <= data_i;
        index_q <= wraps ? '0 : index_q + 1'b1;
        filled_q <= filled_q || wraps;
      end
    end
  end
endmodule
