// Drives `ws_gpu` from a stream of 32-bit words, and writes its trace port to another.
// src/driver.rs and src/trace.rs are the other end. Inputs change on the falling edge.
module ws_cosim
  import ws_config_pkg::*, ws_pkg::*;
(
    input  logic            clk_i,
    output longint unsigned cycle_o  // the cycle that elapses next
);
  // A testbench: it assigns in order, and takes only the bits that it needs from a word.
  // verilator lint_off BLKSEQ
  // verilator lint_off PROCASSINIT
  // verilator lint_off UNUSEDSIGNAL
  import "DPI-C" function int unsigned take();
  import "DPI-C" function void put(input int unsigned word);
  import "DPI-C" function void flush();

  typedef enum int unsigned {
    Advance,
    Reset,
    Launch,
    Cancel,
    Ready,
    Arrive,
    Exit,
    Needs,
    Lanes,
    Unlock,
    Write,
    Flush
  } request_e;

  typedef enum int unsigned {
    Flushed,
    Cycle,
    Finish,
    Place,
    Issue,
    Start,
    Release,
    Retire,
    Preempt
  } reply_e;

  logic rst = 1'b1, advance = 1'b0, full;
  policy_t policy;
  command_t command = '0;
  write_t write = '0;
  report_t reports[Sms];
  finish_t finish;
  place_t place;
  sm_trace_t sm_trace[Sms];
  sm_counters_t counters[Sms];

  ws_gpu u_gpu (
      .clk_i,
      .rst_i     (rst),
      .advance_i (advance),
      .policy_i  (policy),
      .command_i (command.launch && full ? '0 : command),
      .write_i   (write),
      .full_o    (full),
      .reports_i (reports),
      .finish_o  (finish),
      .place_o   (place),
      .sm_trace_o(sm_trace),
      .counters_o(counters)
  );

  // Each `take` is a statement of its own, so that the words are read in order.
  function automatic warps_t take_warps();
    logic [63:0] warps;
    warps[31:0]  = take();
    warps[63:32] = take();
    return warps_t'(warps);
  endfunction

  function automatic policy_t take_policy();
    policy_t taken;
    taken.dispatch.round_robin = take() != 0;
    taken.dispatch.even_odd = take() != 0;
    taken.dispatch.local_drain = take() != 0;
    taken.dispatch.max_kernels = kernel_count_t'(take());
    taken.warp.order = warp_policy_e'(take());
    taken.warp.rotate = take() != 0;
    taken.warp.active_warps = warp_count_t'(take());
    taken.warp.quota_scheme = quota_scheme_e'(take());
    taken.epoch_cycles = quota_t'(take());
    taken.seed = draw_t'(take());
    return taken;
  endfunction

  function automatic command_t take_launch();
    command_t taken = '0;
    taken.launch = 1'b1;
    taken.id = id_t'(take());
    taken.last_block = block_t'(take());
    taken.stream = stream_t'(take());
    taken.rank = priority_t'(take());
    taken.after_valid = AfterIds'(take());
    for (int a = 0; a < AfterIds; a++) taken.after[a] = id_t'(take());
    taken.footprint.warps = warp_count_t'(take());
    taken.footprint.registers = registers_t'(take());
    taken.footprint.shared = shared_t'(take());
    taken.footprint.barriers = barriers_t'(take());
    taken.footprint.carveout = shared_t'(take());
    taken.footprint.local_bytes = local_t'(take());
    taken.footprint.private_need = private_t'(take());
    taken.footprint.tenant = tenants_t'(take());
    return taken;
  endfunction

  function automatic write_t take_write();
    write_t taken;
    taken.kind = write_e'(take());
    taken.sm = sm_t'(take());
    taken.tenant = tenants_t'(take());
    taken.value = quota_t'(take());
    taken.flag = take() != 0;
    return taken;
  endfunction

  function automatic void put_counters();
    for (int sm = 0; sm < Sms; sm++) begin
      for (int t = 0; t < Tenants; t++) begin
        put(counters[sm][t].issues);
        put(counters[sm][t].threads);
        put(counters[sm][t].idle);
        put(counters[sm][t].lost);
      end
    end
  endfunction

  function automatic arrival_t take_arrival(int unsigned warp);
    arrival_t taken;
    taken.warp = warps_t'(1) << warp;
    taken.waits = take() != 0;
    taken.barrier = barrier_t'(take());
    taken.count = warp_count_t'(take());
    return taken;
  endfunction

  // Requests set up the next clock. `Advance` gives it, with the number of cycles to elapse: none
  // for a clock that only carries a command.
  int unsigned cycles_left = 0;
  logic pulsed = 1'b0;  // some report is to be cleared after its cycle

  always @(negedge clk_i) begin
    automatic logic clocked = cycles_left != 0;
    automatic int unsigned sm = 0, index = 0;
    if (rst || advance && pulsed) begin
      for (int i = 0; i < Sms; i++) begin
        {reports[i].exits, reports[i].unlocks, reports[i].absent, reports[i].arrivals} = '0;
      end
      pulsed = 1'b0;
    end
    rst = 1'b0;
    command = '0;
    write = '0;
    while (!clocked) begin
      automatic request_e request = request_e'(take());
      if (request inside {Ready, Arrive, Exit, Needs, Lanes, Unlock}) sm = take();
      if (request inside {Arrive, Exit, Lanes, Unlock}) begin
        index  = take();
        pulsed = 1'b1;
      end
      case (request)
        Advance: begin
          cycles_left = take();
          clocked = 1'b1;
        end
        Reset: begin
          rst = 1'b1;
          policy = take_policy();
          for (int i = 0; i < Sms; i++) reports[i] = '0;
        end
        Launch: command = take_launch();
        Cancel: begin
          command.cancel = 1'b1;
          command.id = id_t'(take());
        end
        Ready: begin
          reports[sm].ready = take_warps();
          reports[sm].long_wait = take_warps();
        end
        Arrive: reports[sm].arrivals[index%Schedulers] = take_arrival(index);
        Exit: reports[sm].exits |= warps_t'(1) << index;
        Needs: begin
          reports[sm].common = take_warps();
          reports[sm].memory = take_warps();
        end
        Lanes: reports[sm].absent[index%Schedulers] = lanes_t'(take());
        Unlock: reports[sm].unlocks |= slots_t'(1) << index;
        Write: write = take_write();
        Flush: begin
          put(Flushed);
          put_counters();
          flush();
        end
      endcase
    end
    advance = cycles_left != 0;
    if (advance) cycles_left--;
  end

  // A cycle's number goes out before its first record.
  logic numbered;
  initial cycle_o = 0;

  function automatic void open(reply_e reply, int unsigned sm);
    if (!numbered) begin
      put(Cycle);
      put(cycle_o[31:0]);
      put(cycle_o[63:32]);
    end
    numbered = 1'b1;
    put(reply);
    put(sm);
  endfunction

  function automatic void put_warps(reply_e reply, int unsigned sm, warps_t warps);
    open(reply, sm);
    put(32'(warps));
    put(32'(64'(warps) >> 32));
  endfunction

  function automatic void put_block(reply_e reply, int unsigned sm, tag_t tag, slot_t slot);
    open(reply, sm);
    put(32'(tag.id));
    put(32'(tag.block));
    put(32'(slot));
  endfunction

  always @(posedge clk_i) begin
    numbered = 1'b0;
    if (advance) begin
      if (finish.valid) begin
        open(Finish, 0);
        put(32'(finish.id));
      end
      if (place.valid) begin
        put_block(Place, 32'(place.sm), place.tag, place.slot);
        put(32'(place.warps));
        put(32'(place.base));
        put(32'(place.carveout));
        put(32'(place.tenant));
        put(place.paired ? 32'(place.partner) : '1);
        put(32'(place.resume));
      end
      for (int sm = 0; sm < Sms; sm++) begin
        if (sm_trace[sm].issue != '0) put_warps(Issue, sm, sm_trace[sm].issue);
        if (sm_trace[sm].start.valid) begin
          put_block(Start, sm, sm_trace[sm].start.tag, sm_trace[sm].start.slot);
          put(32'(sm_trace[sm].start.warp));
        end
        if (sm_trace[sm].released != '0) put_warps(Release, sm, sm_trace[sm].released);
        if (sm_trace[sm].retire.valid) begin
          put_block(Retire, sm, sm_trace[sm].retire.tag, sm_trace[sm].retire.slot);
        end
        if (sm_trace[sm].preempt.valid) begin
          put_block(Preempt, sm, sm_trace[sm].preempt.tag, sm_trace[sm].preempt.slot);
        end
      end
    end
    if (advance) cycle_o++;
  end
endmodule
