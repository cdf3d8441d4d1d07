// Owns one check. Bind it into the top of a design; every warpsched_probe at or below that scope
// then reports to it. It prints the report at a violation, or else when the simulation ends.
//
// Cycles count the rising edges of clk_i from 0, and signals are sampled just before each.
// verilator lint_off PROCASSINIT
module warpsched_monitor
  import warpsched_pkg::*;
#(
    // A preset or a device file.
    parameter string Device = "",
    // Changes to it, as "KEY=VALUE; KEY=VALUE".
    parameter string Settings = "",
    // "legal", "policy" or "exact".
    parameter string Level = "legal",
    // Where to write the report as JSON too, for `warpsched coverage`.
    parameter string JsonFile = "",
    // Whether a violation is fatal. If not, the testbench has to ask about `check` itself.
    parameter bit Fatal = 1'b1
) (
    input logic clk_i,
    // Active high. A reset in mid-run empties the checker's tables.
    input logic rst_i
);
  string path = $sformatf("%m");
  warpsched_handle check = open();
  longint unsigned cycle = 0;
  bit running = 1'b0;
  bit reported = 1'b0;

  function automatic warpsched_handle open();
    string scope = warpsched_parent(path);
    warpsched_handle opened;
    if (warpsched_abi_version() != WARPSCHED_ABI_VERSION)
      $fatal(1, "warpsched: the package and the library are of different versions");
    if (Device == "") $fatal(1, "warpsched: %s needs the parameter Device", path);
    if (warpsched_monitors.exists(scope) != 0) $fatal(1, "warpsched: %s has two monitors", scope);
    if (warpsched_checker_new(Device, Settings, Level, opened) != WARPSCHED_OK)
      $fatal(1, "warpsched: %s", warpsched_error());
    warpsched_monitors[scope] = opened;
    return opened;
  endfunction

  function automatic void report(int status);
    string text;
    int file;
    if (status != WARPSCHED_OK && status != WARPSCHED_VIOLATION && status != WARPSCHED_GAP)
      $fatal(1, "warpsched: %s: %s", path, warpsched_error());
    if (JsonFile != "") begin
      void'(warpsched_checker_report_json(check, text));
      file = $fopen(JsonFile, "w");
      if (file == 0) $fatal(1, "warpsched: cannot write %s", JsonFile);
      $fdisplay(file, "%s", text);
      $fclose(file);
    end
    void'(warpsched_checker_report(check, text));
    $display("warpsched %s: %s", path, text);
    if (status != WARPSCHED_OK && Fatal) $fatal(1, "warpsched: %s", warpsched_error());
  endfunction

  always @(posedge clk_i) begin : tick
    int status;
    if (running && rst_i !== 1'b0) begin
      status = warpsched_checker_push(
          check, '{cycle: cycle, kind: 64'(WARPSCHED_EVENT_RESET), default: '0});
    end else begin
      status = warpsched_checker_advance(check, cycle);
    end
    if (status != WARPSCHED_OK && !reported) begin
      // Not deferred, as a fatal report runs the final block at once.
      // verilator lint_off BLKSEQ
      reported = 1'b1;
      // verilator lint_on BLKSEQ
      report(status);
    end
    running <= rst_i === 1'b0;
    cycle   <= cycle + 1;
  end

  final if (!reported) report(warpsched_checker_finish(check));
endmodule
// verilator lint_on PROCASSINIT
