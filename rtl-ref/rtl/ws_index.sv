// The position of the one set bit of a mask, or 0 if there is none.
module ws_index #(
    parameter  int Width = 2,
    localparam int Bits  = ws_pkg::bits_for(Width - 1)
) (
    input  logic [Width-1:0] onehot_i,
    output logic [ Bits-1:0] index_o
);
  function automatic logic [Width-1:0] positions_with_bit(int b);
    logic [Width-1:0] positions;
    for (int i = 0; i < Width; i++) positions[i] = (i >> b) % 2 == 1;
    return positions;
  endfunction

  for (genvar b = 0; b < Bits; b++) begin : g_bit
    localparam logic [Width-1:0] Positions = positions_with_bit(b);
    assign index_o[b] = (onehot_i & Positions) != '0;
  end
endmodule
