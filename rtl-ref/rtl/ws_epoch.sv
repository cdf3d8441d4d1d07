// The time that all SMs share: epochs, and the sequence that the throttle draws from.
module ws_epoch
  import ws_config_pkg::*, ws_pkg::*;
(
    input logic clk_i,
    input logic rst_i,
    input logic advance_i,

    input  logic   start_i,  // the `epoch` input
    input  quota_t length_i,
    input  draw_t  seed_i,   // taken in reset
    output epoch_t epoch_o
);
  logic gating_q, asked_q;
  quota_t left_q;
  draw_t draw_q;

  assign epoch_o = '{
          gating: gating_q, starts: gating_q && left_q == '0, asked: asked_q, draw: draw_q
      };

  always_ff @(posedge clk_i) begin
    if (rst_i) draw_q <= seed_i;
    else if (advance_i) draw_q <= draw_q + draw_t'(DrawStep);

    if (rst_i || start_i) begin
      {gating_q, asked_q} <= {2{!rst_i}};
      left_q <= '0;
    end else if (advance_i) begin
      asked_q <= 1'b0;
      left_q  <= (left_q == '0 ? length_i : left_q) - 1'b1;
    end
  end
endmodule
