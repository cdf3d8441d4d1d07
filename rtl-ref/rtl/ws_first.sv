// The member of a set that comes first, in an order that has one bit for each pair.
module ws_first #(
    parameter int Width  = 2,
    // Only every `Stride`th member from `Lowest` can be in the set.
    parameter int Lowest = 0,
    parameter int Stride = 1
) (
    input logic [Width-1:0] set_i,
    // Row n has the members below n that come before n. Its other bits are ignored.
    input logic [Width-1:0] before_i[Width],
    // These come before all lower members that are not among them, whatever the rows say.
    input logic [Width-1:0] early_i,

    output logic [Width-1:0] first_o  // one-hot, or empty
);
  typedef logic [Width-1:0] set_t;

  always_comb begin
    automatic set_t beaten = '0;
    if (set_i != '0) begin
      for (int n = Lowest; n < Width; n += Stride) begin
        if (set_i[n]) begin
          automatic set_t self = set_t'(1) << n, below = self - 1'b1;
          automatic set_t ahead = below & before_i[n] & (early_i[n] ? early_i : '1);
          beaten |= below & ~ahead | ((set_i & ahead) != '0 ? self : '0);
        end
      end
    end
    first_o = set_i & ~beaten;
  end
endmodule
