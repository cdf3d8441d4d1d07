// A small GPU that knows nothing of warpsched. It is handed single blocks with tags, and gives each
// to the lowest SM that has room.
module toy_gpu #(
    // A barrier that opens also frees the waiting warps of the SM's other block.
    parameter bit Bug = 1'b0
) (
    input  logic        clk,
    input  logic        rst,
    // A block: 1 to 8 warps, up to 4096 bytes of shared memory, and a program of this length.
    input  logic        req_valid,
    output logic        req_ready,
    input  logic [ 7:0] req_tag,
    input  logic [ 3:0] req_warps,
    input  logic [12:0] req_shared,
    input  logic [ 3:0] req_length,
    // The warps of each SM whose operands are there.
    input  logic [15:0] operands,
    output logic        idle
);
  // The one block that waits for an SM.
  logic held;
  logic [7:0] tag;
  logic [3:0] warps, length;
  logic [12:0] shared;

  logic [1:0] fits, starting, empty;
  wire place = held && fits != 0 && starting == 0;
  wire place_sm = !fits[0];

  assign req_ready = !held;
  assign idle = !held && &empty;

  always_ff @(posedge clk) begin
    if (rst || place) held <= 1'b0;
    else if (req_valid) held <= 1'b1;
    if (req_ready) {tag, warps, shared, length} <= {req_tag, req_warps, req_shared, req_length};
  end

  for (genvar i = 0; i < 2; i++) begin : g_sm
    toy_sm #(.Id(i), .Bug(Bug)) sm (
        .clk, .rst, .tag, .warps, .shared, .length,
        .place, .place_sm,
        .operands(operands[8*i+:8]),
        .fits(fits[i]),
        .start(starting[i]),
        .empty(empty[i])
    );
  end
endmodule
