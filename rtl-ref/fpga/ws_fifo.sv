// The trace FIFO. Reading frees nothing: the host says how far it has got, so it can read again.
module ws_fifo
  import ws_map_pkg::*;
#(
    parameter int Room = 1  // the words that `room_o` promises
) (
    input logic clk_i,
    input logic rst_i,

    input  logic        push_i,
    input  logic [31:0] word_i,
    output logic        room_o,

    input  logic        free_i,
    input  logic [15:0] position_i,  // the words that the host has had
    input  logic [ 4:0] offset_i,
    output logic [31:0] word_o,
    output logic [15:0] available_o
);
  localparam int Bits = $clog2(FifoWords);
  // The clocks from a record's turn until `room_o` knows of it.
  localparam int Lag = 4;

  // A word that is being written is not available yet, so what is read of it does not matter.
  (* no_rw_check *) logic [31:0] memory_q[FifoWords];
  logic [Bits:0] write_q, read_q, available_q;
  logic [Bits-1:0] address_q;

  assign available_o = 16'(available_q);

  always_ff @(posedge clk_i) begin
    if (push_i) memory_q[write_q[Bits-1:0]] <= word_i;
    address_q <= read_q[Bits-1:0] + Bits'(offset_i);
    word_o <= memory_q[address_q];

    if (rst_i) begin
      {write_q, read_q, available_q, room_o} <= '0;
    end else begin
      if (push_i) write_q <= write_q + 1'b1;
      if (free_i) read_q <= position_i[Bits:0];
      available_q <= write_q - read_q;
      room_o <= available_q <= (Bits + 1)'(FifoWords - Room - Lag);
    end
  end
endmodule
