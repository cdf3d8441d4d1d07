// An SPI target in mode 0, sampled by `clk_i`, which has to be at least 6 times as fast.
//
// A frame is an address (8 bits), a value (32), their CRC (16) and 8 idle bits, and then the reply:
// its words and their CRC. A request that is cut short or fails its CRC has no effect.
module ws_spi
  import ws_map_pkg::*;
(
    input logic clk_i,

    input  logic sck_i,
    input  logic cs_ni,
    input  logic copi_i,
    output logic cipo_o,

    output logic        request_o,  // for one clock; the next two hold until the next frame
    output logic [ 7:0] address_o,
    output logic [31:0] value_o,

    // The word of the reply that goes out next. It has 30 clocks to come.
    output logic [ 4:0] word_o,
    input  logic [31:0] reply_i
);
  // CRC-16/IBM-3740.
  localparam logic [15:0] Polynomial = 16'h1021;
  // The reply to a bad request: it is neither silence nor, at any length, followed by its CRC.
  localparam logic [31:0] Refusal = 32'h5555_5555;

  logic [2:0] sck_q;
  logic [1:0] cs_q, copi_q;
  logic [9:0] count_q;  // the bits of this frame so far
  logic [15:0] crc_q, crc;
  logic [31:0] shift_q;
  logic rose, good_q;
  logic in_request_q, in_crc_q, turning_q, loads_q, ends_q;  // where the next bit is

  assign rose = sck_q[1] && !sck_q[2];
  assign cipo_o = shift_q[31];
  assign word_o = count_q[9:5] - 1'b1;
  assign crc = crc_q << 1 ^ (crc_q[15] ^ (in_crc_q ? copi_q[1] : cipo_o) ? Polynomial : '0);

  always_ff @(posedge clk_i) begin
    {sck_q, cs_q, copi_q} <= {sck_q[1:0], sck_i, cs_q[0], cs_ni, copi_q[0], copi_i};

    in_request_q <= count_q < 40;
    in_crc_q <= count_q < 56;
    turning_q <= count_q[9:3] == 7;
    loads_q <= count_q[4:0] == '1 && count_q[9:5] != '0;
    ends_q <= word_o == (address_o == RegTrace ? 5'(BurstWords + 1) : 5'd1);

    request_o <= 1'b0;
    if (cs_q[1]) begin
      {count_q, shift_q, good_q} <= '0;
      crc_q <= '1;
    end else if (rose) begin
      if (count_q != '1) count_q <= count_q + 1'b1;
      if (in_request_q) {address_o, value_o} <= {address_o[6:0], value_o, copi_q[1]};
      if (turning_q && count_q[2:0] == '0) {request_o, good_q} <= {2{crc_q == '0}};
      crc_q <= turning_q ? '1 : crc;
      // The host has just sampled this bit, so the next one has a whole period to settle.
      if (!loads_q) shift_q <= shift_q << 1;
      else shift_q <= !good_q ? Refusal : ends_q ? {crc, 16'b0} : reply_i;
    end
  end
endmodule
