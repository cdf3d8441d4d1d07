// Finds the head: the queued kernel of lowest priority value, then earliest queued cycle, then
// earliest launch.
//
// A matrix holds the order of every pair. A launch goes behind all kernels of its priority, and a
// kernel that becomes queued moves ahead of those of its priority that still wait.
module ws_queue
  import ws_config_pkg::*, ws_pkg::*;
(
    input logic clk_i,
    input logic rst_i,
    input logic advance_i,

    input logic      launching_i,
    input kernels_t  launch_i,  // its slot
    input priority_t rank_i,

    input kernels_t unplaced_i,
    input kernels_t blocked_i,
    input kernels_t allowed_i,  // kernels that `max_kernels` does not pass over

    output logic    head_valid_o,
    output kernel_t head_o
);
  typedef logic [bits_for(LaunchLatency)-1:0] timer_t;

  kernels_t entered_q;  // queued before this cycle
  kernels_t ahead_q[KernelSlots], peers_q[KernelSlots];  // peers have the same priority
  priority_t rank_q[KernelSlots];
  timer_t timer_q[KernelSlots];

  kernels_t timing, entering, waiting, candidates, head;

  assign timing = unplaced_i & ~entered_q & ~blocked_i;
  always_comb begin
    entering = '0;
    if (timing != '0) begin
      for (int k = 0; k < KernelSlots; k++) entering[k] = timing[k] && timer_q[k] == '0;
    end
  end
  assign waiting = unplaced_i & ~entered_q & ~entering;
  assign candidates = unplaced_i & (entered_q | entering) & allowed_i;

  ws_first #(KernelSlots) u_head (
      .set_i(candidates), .before_i(ahead_q), .early_i('0), .first_o(head)
  );
  assign head_valid_o = candidates != '0;
  ws_index #(KernelSlots) u_head_index (.onehot_i(head), .index_o(head_o));

  kernels_t entered, outranks, ties;

  assign entered = advance_i ? entering : '0;
  always_comb begin
    outranks = '0;
    ties = '0;
    if (launching_i) begin
      for (int k = 0; k < KernelSlots; k++) begin
        outranks[k] = rank_i < rank_q[k];
        ties[k] = rank_i == rank_q[k];
      end
    end
  end

  always_ff @(posedge clk_i) begin
    entered_q <= rst_i ? '0 : (entered_q | entered) & ~launch_i;

    if (launching_i || timing != '0) begin
      for (int k = 0; k < KernelSlots; k++) begin
        if (launch_i[k]) begin
          rank_q[k]  <= rank_i;
          timer_q[k] <= timer_t'(LaunchLatency);
        end else if (advance_i && timing[k]) begin
          timer_q[k] <= timer_q[k] - 1'b1;
        end
      end
    end

    if (launching_i || entering != '0) begin
      for (int k = 0; k < KernelSlots; k++) begin
        automatic kernels_t ahead = ahead_q[k];
        if (entered[k]) ahead &= ~(peers_q[k] & waiting);
        if (waiting[k]) ahead |= peers_q[k] & entered;
        ahead = outranks[k] ? ahead | launch_i : ahead & ~launch_i;
        ahead_q[k] <= launch_i[k] ? ~outranks : ahead;
        peers_q[k] <= launch_i[k] ? ties : ties[k] ? peers_q[k] | launch_i : peers_q[k] & ~launch_i;
      end
    end
  end
endmodule
