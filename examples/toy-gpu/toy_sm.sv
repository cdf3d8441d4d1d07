// An SM of 2 block slots and 8 warp slots, with round-robin issue. A warp's program is built in:
// its second instruction is a barrier, and it ends after `length` more, plus its slot's number.
module toy_sm #(
    parameter bit Id = 1'b0,
    parameter bit Bug = 1'b0
) (
    input  logic        clk,
    input  logic        rst,
    // The block on offer, and where it goes.
    input  logic [ 7:0] tag,
    input  logic [ 3:0] warps,
    input  logic [12:0] shared,
    input  logic [ 3:0] length,
    output logic        fits,
    input  logic        place,
    input  logic        place_sm,
    input  logic [ 7:0] operands,
    output logic        start,
    output logic        empty
);
  // By block slot. A block keeps its warp slots until it retires.
  logic [1:0] used;
  logic [1:0][7:0] tags, members;
  logic [1:0][12:0] bytes;
  logic [1:0][3:0] lengths;
  // The block whose warps are starting, one a cycle.
  logic newest;
  logic [3:0] unstarted;
  // By warp slot.
  logic [7:0] live, waiting;
  logic [7:0][4:0] pc;
  logic [2:0] last;

  // The first member of a set from `from` on, wrapping.
  function automatic logic [2:0] first(logic [7:0] set, logic [2:0] from);
    first = from;
    for (int i = 7; i >= 0; i--) if (set[3'(from+3'(i))]) first = from + 3'(i);
  endfunction

  wire [7:0] free = ~(members[0] | members[1]);
  wire slot = used[0];
  assign fits = !(&used) && 32'(warps) <= $countones(free) && bytes[!slot] + 14'(shared) <= 4096;
  assign empty = used == 0;
  assign start = unstarted != 0;
  wire [2:0] start_warp = first(free, 0);

  wire [7:0] eligible = live & ~waiting & operands;
  wire issue = eligible != 0;
  wire [2:0] issue_warp = first(eligible, last + 3'd1);
  wire [7:0] second = members[1];
  wire arrive = issue && pc[issue_warp] == 1;
  wire exit = issue && pc[issue_warp] == 5'(lengths[second[issue_warp]]) + 5'(issue_warp) + 5'd2;

  wire [1:0] complete, done;
  for (genvar b = 0; b < 2; b++) begin : g_block
    wire started = used[b] && !(start && newest == b);
    assign complete[b] = started && (members[b] & waiting) == members[b];
    assign done[b] = started && (members[b] & live) == 0;
  end
  wire [7:0] opened = (complete[0] ? members[0] : '0) | (complete[1] ? members[1] : '0);
  wire [7:0] released = Bug && complete != 0 ? waiting : opened;

  wire retire = done != 0;
  wire retire_slot = !done[0];
  // verilator lint_off UNUSEDSIGNAL
  wire [7:0] retire_tag = tags[retire_slot];  // for a host that wants to know
  // verilator lint_on UNUSEDSIGNAL

  always_ff @(posedge clk) begin
    waiting <= waiting & ~released;
    if (place && place_sm == Id) begin
      {used[slot], newest, unstarted} <= {1'b1, slot, warps};
      {tags[slot], bytes[slot], lengths[slot]} <= {tag, shared, length};
    end
    if (start) begin
      members[newest] <= members[newest] | 8'd1 << start_warp;
      {live[start_warp], pc[start_warp], unstarted} <= {1'b1, 5'd0, unstarted - 4'd1};
    end
    if (issue) {last, pc[issue_warp]} <= {issue_warp, pc[issue_warp] + 5'd1};
    if (arrive) waiting[issue_warp] <= 1'b1;
    if (exit) live[issue_warp] <= 1'b0;
    if (retire) {used[retire_slot], members[retire_slot], bytes[retire_slot]} <= '0;
    if (rst) begin
      {used, members, bytes, unstarted, live, waiting} <= '0;
      last <= 3'd7;
    end
  end
endmodule
