// Way 3: a second top module prints the events as JSON Lines, into the file that +log= names.
module log;
  string name;
  int file, cycle = 0;

  initial begin
    if (!$value$plusargs("log=%s", name)) name = "events.jsonl";
    file = $fopen(name, "w");
  end

  task automatic show(string kind, string fields);
    $fdisplay(file, "{\"cycle\":%0d,\"event\":\"%s\"%s}", cycle, kind, fields);
  endtask

  function automatic string field(string key, int value);
    return $sformatf(",\"%s\":%0d", key, value);
  endfunction

  always @(posedge tb.clk) begin
    cycle <= cycle + 1;
    if (tb.rst) show("reset", "");
    else begin
      if (tb.dut.req_valid && tb.dut.req_ready)
        show("launch", {field("kernel", tb.dut.req_tag), field("warps", tb.dut.req_warps),
                        field("shared", tb.dut.req_shared)});
      if (tb.dut.place) show("place", {field("kernel", tb.dut.tag), field("sm", tb.dut.place_sm)});
    end
  end

  `define SM tb.dut.g_sm[i].sm
  for (genvar i = 0; i < 2; i++) begin : g_sm
    always @(posedge tb.clk)
      if (!tb.rst) begin
        show("ready", {field("sm", i), field("warps", `SM.operands)});
        if (`SM.start) show("start", {field("sm", i), field("warp", `SM.start_warp)});
        if (`SM.issue) show("issue", {field("sm", i), field("warp", `SM.issue_warp)});
        if (`SM.arrive) show("arrive", {field("sm", i), field("warp", `SM.issue_warp)});
        if (`SM.released != 0) show("release", {field("sm", i), field("warps", `SM.released)});
        if (`SM.exit) show("exit", {field("sm", i), field("warp", `SM.issue_warp)});
        if (`SM.retire) show("retire", field("kernel", `SM.retire_tag));
      end
  end
endmodule
