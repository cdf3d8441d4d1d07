// The unfinished kernels: their launch order, who blocks whom, and when each finishes.
module ws_kernel_table
  import ws_config_pkg::*, ws_pkg::*;
(
    input logic clk_i,
    input logic rst_i,
    input logic advance_i,

    input  command_t command_i,
    output kernels_t launch_o,   // the slot that this clock's launch takes, if any
    output kernels_t cancel_o,   // the kernel that this clock cancels, if any
    output logic     full_o,
    input  kernels_t fellows_i,  // further kernels that the launch waits for
    input  kernels_t saved_i,    // kernels with saved blocks

    output kernels_t      unplaced_o,  // kernels with blocks left to reserve
    output kernels_t      blocked_o,
    output kernels_t      running_o,
    output kernel_count_t running_count_o,

    // At StepFetch: the head, and its footprint.
    input  kernel_t    fetch_i,
    output footprint_t footprint_o,

    // At StepReserve: that kernel's next block is reserved.
    input  logic    reserve_i,
    input  logic    resume_i,  // it is a saved one, and takes no new number
    output kernel_t reserve_kernel_o,
    output tag_t    reserve_tag_o,

    // Blocks that count as freed from the next cycle.
    input free_t [Sms-1:0] free_i,

    output finish_t finish_o
);
  typedef logic [bits_for(Sms*BlockSlots)-1:0] resident_t;
  typedef logic [bits_for(Sms)-1:0] sm_count_t;
  typedef logic [bits_for(DispatchLatency)-1:0] settle_t;

  kernels_t valid_q, fresh_q, running_q, holding_q;  // fresh: has blocks never reserved
  kernel_count_t running_count_q;
  settle_t settle_q;  // cycles until a choice made before the last cancel has landed
  logic settled_q;  // there are none

  kernels_t older_q[KernelSlots], blockers_q[KernelSlots];
  id_t id_q[KernelSlots];
  stream_t stream_q[KernelSlots];
  footprint_t footprint_q[KernelSlots];
  block_t last_block_q[KernelSlots], next_block_q[KernelSlots];
  resident_t unfreed_q[KernelSlots];

  assign unplaced_o = fresh_q | saved_i;
  assign running_o = running_q;
  assign running_count_o = running_count_q;
  assign footprint_o = footprint_q[fetch_i];

  always_comb begin
    blocked_o = '0;
    if (fresh_q != '0) for (int k = 0; k < KernelSlots; k++) blocked_o[k] = blockers_q[k] != '0;
  end

  // Finish: the oldest kernel with nothing left.

  kernels_t done, finish, leaving, staying;
  kernel_t finish_kernel;

  assign done = settled_q ? valid_q & ~unplaced_o & ~holding_q : '0;
  ws_first #(KernelSlots) u_finish (
      .set_i(done), .before_i(older_q), .early_i('0), .first_o(finish)
  );
  ws_index #(KernelSlots) u_finish_index (.onehot_i(finish), .index_o(finish_kernel));
  assign finish_o = '{valid: done != '0, id: id_q[finish_kernel]};

  assign leaving  = advance_i ? finish : '0;
  assign staying  = valid_q & ~leaving;

  // Commands. A launch into a full table takes the slot of the kernel that is finishing.

  kernels_t vacant, slot, named, waits_for, earlier;
  kernel_t launch_kernel;

  assign vacant   = ~valid_q;
  assign full_o   = vacant == '0 && !(advance_i && finish_o.valid);
  assign slot     = vacant != '0 ? vacant & -vacant : finish;
  assign launch_o = command_i.launch && !full_o ? slot : '0;
  ws_index #(KernelSlots) u_launch_index (.onehot_i(slot), .index_o(launch_kernel));

  always_comb begin
    named = '0;
    waits_for = '0;
    if (command_i.launch || command_i.cancel) begin
      for (int k = 0; k < KernelSlots; k++) begin
        named[k] = id_q[k] == command_i.id;
        waits_for[k] = stream_q[k] == command_i.stream;
        waits_for[k] |= stream_q[k] == '0 || command_i.stream == '0;
        for (int a = 0; a < AfterIds; a++) begin
          waits_for[k] |= command_i.after_valid[a] && id_q[k] == command_i.after[a];
        end
      end
    end
  end
  assign earlier  = (waits_for | fellows_i) & valid_q;
  assign cancel_o = command_i.cancel ? named & staying : '0;

  always_ff @(posedge clk_i) begin
    if (command_i.launch || finish_o.valid) begin
      for (int k = 0; k < KernelSlots; k++) begin
        older_q[k] <= launch_o[k] ? '1 : older_q[k] & ~launch_o;
        blockers_q[k] <= (launch_o[k] ? earlier : blockers_q[k]) & ~leaving;
        if (launch_o[k]) begin
          id_q[k] <= command_i.id;
          stream_q[k] <= command_i.stream;
        end
      end
    end
    if (command_i.launch && !full_o) begin
      footprint_q[launch_kernel]  <= command_i.footprint;
      last_block_q[launch_kernel] <= command_i.last_block;
    end
  end

  // Reservations and frees.

  kernels_t reserved, exhausted, touched;
  kernel_t choosing;
  block_t block;
  logic starts_running, stops_running;

  ws_delay #($bits(kernel_t), cycles(StepFetch, StepChoose)) u_choosing (
      .*, .data_i(fetch_i), .data_o(choosing)
  );
  ws_delay #($bits(kernel_t) + $bits(block_t), cycles(StepChoose, StepReserve)) u_block (
      .*,
      .data_i({choosing, running_q[choosing] ? next_block_q[choosing] : block_t'(0)}),
      .data_o({reserve_kernel_o, block})
  );

  assign reserve_tag_o = '{id: id_q[reserve_kernel_o], block: block};
  assign reserved = advance_i && reserve_i ? kernels_t'(1) << reserve_kernel_o : '0;
  assign exhausted = !resume_i && block == last_block_q[reserve_kernel_o] ? reserved : '0;
  assign starts_running = (reserved & ~running_q) != '0;
  assign stops_running = (leaving & running_q) != '0;

  always_comb begin
    touched = reserved;
    if (advance_i) begin
      for (int sm = 0; sm < Sms; sm++) if (free_i[sm].valid) touched[free_i[sm].kernel] = 1'b1;
    end
  end

  always_ff @(posedge clk_i) begin
    if (advance_i && reserve_i && !resume_i) next_block_q[reserve_kernel_o] <= block + 1'b1;

    if (rst_i) begin
      holding_q <= '0;
      for (int k = 0; k < KernelSlots; k++) unfreed_q[k] <= '0;
    end else if (touched != '0) begin
      for (int k = 0; k < KernelSlots; k++) begin
        if (touched[k]) begin
          automatic sm_count_t freed = '0;
          for (int sm = 0; sm < Sms; sm++) begin
            freed += sm_count_t'(free_i[sm].valid && free_i[sm].kernel == kernel_t'(k));
          end
          unfreed_q[k] <= unfreed_q[k] + resident_t'(reserved[k]) - resident_t'(freed);
          holding_q[k] <= reserved[k] || unfreed_q[k] != resident_t'(freed);
        end
      end
    end
  end

  always_ff @(posedge clk_i) begin
    if (rst_i) begin
      valid_q <= '0;
      fresh_q <= '0;
      running_q <= '0;
      running_count_q <= '0;
      settle_q <= '0;
      settled_q <= 1'b1;
    end else begin
      valid_q <= staying | launch_o;
      fresh_q <= fresh_q & ~exhausted & ~cancel_o | launch_o;
      running_q <= running_q & ~leaving | reserved;
      if (starts_running != stops_running) begin
        running_count_q <= starts_running ? running_count_q + 1'b1 : running_count_q - 1'b1;
      end
      if (cancel_o != '0) begin
        settle_q  <= settle_t'(DispatchLatency);
        settled_q <= DispatchLatency == 0;
      end else if (advance_i && !settled_q) begin
        settle_q  <= settle_q - 1'b1;
        settled_q <= settle_q == 1;
      end
    end
  end
endmodule
