// Gives the schedulers their clock enable. A cycle starts only when the FIFO has room for all that
// it could record. Each record then has one clock to enter the FIFO, and after the last the cycle
// elapses. So nothing is ever dropped, and the trace needs no buffer of its own.
module ws_sequencer
  import ws_map_pkg::*;
#(
    parameter int Records = 1
) (
    input logic clk_i,
    input logic rst_i,

    input logic        started_i,
    input logic [31:0] until_i,

    input  logic pending_i,  // a command, which is taken between cycles
    output logic take_o,

    output logic busy_o,
    output logic decide_o,
    output logic advance_o,

    input logic [Records-1:0]       valid_i,
    input logic [Records-1:0][31:0] words_i,

    input  logic        room_i,
    output logic        push_o,
    output logic [31:0] word_o
);
  // The clocks of a cycle. The decisions are registered on the first, and the pipelines answer on
  // `Decide`. By `Number` it is known whether there is any record; if not, `Last` comes next.
  localparam int Decide = 1, Number = 4, First = Number + 1, Last = First + Records;

  logic [Last:0] turn_q;  // one-hot, or empty between cycles
  logic [Records-1:0] valid_q;
  logic [31:0] cycle_q;  // the last cycle that has started
  logic [31:0] word;
  logic due_q, begins, numbered_q, taken_q;

  assign take_o = !busy_o && room_i && pending_i;
  assign begins = !busy_o && room_i && !pending_i && due_q;
  assign decide_o = turn_q[Decide];
  assign advance_o = turn_q[Last];

  always_comb begin
    word = '0;
    if (taken_q) word |= rec_taken(0, cycle_q[23:0]);
    if (turn_q[Number]) word |= rec_cycle(0, cycle_q[23:0]);
    if (turn_q[Last]) word |= rec_paused(0, cycle_q[23:0]);
    for (int r = 0; r < Records; r++) word |= turn_q[First+r] ? words_i[r] : '0;
  end

  always_ff @(posedge clk_i) begin
    valid_q <= valid_i;
    numbered_q <= valid_q != '0 || cycle_q[22:0] == '0;
    word_o <= word;
    if (rst_i) begin
      {turn_q, busy_o, due_q, taken_q, push_o} <= '0;
      cycle_q <= '1;
    end else begin
      turn_q <= {turn_q[Last-1:0], begins};
      turn_q[First] <= turn_q[Number] && numbered_q;
      turn_q[Last] <= turn_q[Last-1] || turn_q[Number] && !numbered_q;
      busy_o <= begins || busy_o && !turn_q[Last];
      if (turn_q[0]) cycle_q <= cycle_q + 1'b1;
      due_q <= started_i && cycle_q != until_i;
      taken_q <= take_o;
      push_o <= taken_q || turn_q[Number] && numbered_q || turn_q[Last] && !due_q
          || (turn_q[First+:Records] & valid_q) != '0;
    end
  end
endmodule
