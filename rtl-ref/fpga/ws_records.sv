// Every record that a cycle can have, in the specification's order, and which of them it does have.
module ws_records
  import ws_config_pkg::*, ws_pkg::*, ws_map_pkg::*;
#(
    localparam int Global = 5,
    localparam int PerSm  = 11,
    localparam int Count  = Global + PerSm * Sms
) (
    input finish_t   finish_i,
    input place_t    place_i,
    input sm_trace_t sm_trace_i[Sms],
    input report_t   reports_i [Sms],
    input sms_t      new_ready_i,
    input sms_t      new_needs_i,

    output logic [Count-1:0]       valid_o,
    output logic [Count-1:0][31:0] words_o
);
  assign valid_o[Global-1:0] = {{4{place_i.valid}}, finish_i.valid};
  assign words_o[0] = rec_finish(.sm(0), .tag(5'(finish_i.id)));
  assign words_o[1] = rec_base(.sm(0), .shared(24'(place_i.base)));
  assign words_o[2] = rec_carveout(.sm(0), .shared(24'(place_i.carveout)));
  assign words_o[3] = rec_shape(
      .sm(0), .tag(5'(place_i.tag.id)), .warps(5'(place_i.warps)), .tenant(4'(place_i.tenant)),
      .paired(place_i.paired), .partner(4'(place_i.partner)), .resume(place_i.resume)
  );
  assign words_o[4] = rec_place(3'(place_i.sm), 4'(place_i.slot), place_i.tag.block);

  for (genvar n = 0; n < Sms; n++) begin : g_sm
    localparam logic [2:0] Sm = 3'(n);
    sm_trace_t trace;
    report_t report;
    arrival_t arrival;
    logic [PerSm-1:0] valid;
    logic [PerSm-1:0][31:0] words;

    assign {trace, report} = {sm_trace_i[n], reports_i[n]};
    assign valid_o[Global+PerSm*n+:PerSm] = valid;
    assign words_o[Global+PerSm*n+:PerSm] = words;

    // The pipelines treat all of an SM's issues alike, so scheduler 0 speaks for the others.
    always_comb begin
      arrival = report.arrivals[0];
      for (int p = 1; p < Schedulers; p++) arrival.warp |= report.arrivals[p].warp;

      valid[0]  = trace.issue != '0;
      words[0]  = rec_issue(Sm, 16'(trace.issue));
      valid[1]  = trace.start.valid;
      words[1]  = rec_start(Sm, 4'(trace.start.slot), 4'(trace.start.warp));
      valid[2]  = trace.released != '0;
      words[2]  = rec_release(Sm, 16'(trace.released));
      valid[3]  = trace.retire.valid;
      words[3]  = rec_retire(Sm, 4'(trace.retire.slot));
      valid[4]  = trace.preempt.valid;
      words[4]  = HasTenants ? rec_preempt(Sm, 4'(trace.preempt.slot)) : '0;
      valid[5]  = valid[0] && report.absent[0] != '0;
      words[5]  = HasTenants ? rec_lanes(Sm, 16'(trace.issue), 8'(WarpSize - WarpSize / 2)) : '0;
      valid[6]  = arrival.warp != '0;
      words[6]  = rec_arrive(
          Sm, 16'(arrival.warp), 4'(arrival.barrier), 3'(arrival.count), arrival.waits
      );
      valid[7]  = report.exits != '0;
      words[7]  = rec_exit(Sm, 16'(report.exits));
      valid[8]  = new_ready_i[n];
      words[8]  = rec_ready(Sm, 16'(report.ready));
      valid[9]  = new_needs_i[n];
      words[9]  = HasPairs ? rec_common(Sm, 16'(report.common)) : '0;
      valid[10] = new_needs_i[n];
      words[10] = HasPairs ? rec_needs(Sm, 16'(report.memory)) : '0;
    end
  end
endmodule
