// The registers behind SPI. `ws_map_pkg` lays them out, and docs/fpga.md lists them.
module ws_registers
  import ws_config_pkg::*, ws_pkg::*, ws_map_pkg::*;
(
    input logic clk_i,
    input logic rst_i,

    input  logic        request_i,
    input  logic [ 7:0] address_i,
    input  logic [31:0] value_i,
    input  logic [ 4:0] word_i,
    output logic [31:0] reply_o,

    output logic           restart_o,
    output logic           started_o,
    output logic [31:0]    until_o,
    output reg_pipelines_t odds_o,
    output policy_t        policy_o,

    // A command waits until it is taken, and reaches one of the last three on the next clock.
    output logic     pending_o,
    input  logic     take_i,
    output logic     reset_o,
    output command_t command_o,
    output write_t   write_o,

    input logic [15:0]  available_i,
    input logic [31:0]  trace_word_i,
    input sm_counters_t counters_i[Sms]
);
  reg_policy_t policy_q;
  reg_epoch_t epoch_q;
  reg_seed_t seed_q;
  reg_setting_t setting_q;
  reg_kernel_t kernel_q;
  reg_order_t order_q;
  reg_after_t after_q;
  reg_needs_t needs_q;
  reg_extras_t extras_q;
  reg_barriers_t barriers_q;

  always_ff @(posedge clk_i) begin
    if (request_i) begin
      case (address_i)
        RegPolicy:    policy_q <= reg_policy_t'(value_i);
        RegEpoch:     epoch_q <= reg_epoch_t'(value_i);
        RegSeed:      seed_q <= reg_seed_t'(value_i);
        RegPipelines: odds_o <= reg_pipelines_t'(value_i);
        RegUntil:     until_o <= value_i;
        RegSetting:   setting_q <= reg_setting_t'(value_i);
        RegKernel:    kernel_q <= reg_kernel_t'(value_i);
        RegOrder:     order_q <= reg_order_t'(value_i);
        RegAfter:     after_q <= reg_after_t'(value_i);
        RegNeeds:     needs_q <= value_i;
        RegExtras:    extras_q <= value_i;
        RegBarriers:  barriers_q <= reg_barriers_t'(value_i);
        default:      ;
      endcase
    end
    if (restart_o) until_o <= '0;
    restart_o <= rst_i || request_i && address_i == RegRestart;
    started_o <= !rst_i && (started_o || request_i && address_i == RegRestart);
  end

  // Commands.

  reg_command_t asked;
  logic [7:0] ticket_q;
  logic [2:0] action_q;
  logic launch_q, cancel_q;
  write_e write_q;

  assign asked = reg_command_t'(value_i);

  always_ff @(posedge clk_i) begin
    if (restart_o) begin
      {ticket_q, pending_o} <= '0;
    end else if (request_i && address_i == RegCommand && asked.ticket == ticket_q) begin
      {ticket_q, pending_o, action_q} <= {ticket_q + 1'b1, 1'b1, asked.action};
    end else if (take_i) begin
      pending_o <= 1'b0;
    end

    {launch_q, cancel_q, reset_o, write_q} <= {2'b0, restart_o, WriteNothing};
    if (take_i) begin
      case (action_q)
        DoLaunch:   launch_q <= 1'b1;
        DoCancel:   cancel_q <= 1'b1;
        DoReset:    reset_o <= 1'b1;
        DoCap:      write_q <= WriteCap;
        DoQuota:    write_q <= WriteQuota;
        DoThrottle: write_q <= WriteThrottle;
        DoEpoch:    write_q <= WriteEpoch;
        default:    ;
      endcase
    end
  end

  assign policy_o = '{
          dispatch: '{
              round_robin: policy_q.round_robin,
              even_odd: policy_q.even_odd,
              local_drain: policy_q.local_drain,
              max_kernels: kernel_count_t'(policy_q.max_kernels)
          },
          warp: '{
              order: warp_policy_e'(policy_q.order),
              rotate: policy_q.rotate,
              active_warps: warp_count_t'(policy_q.active_warps),
              quota_scheme: quota_scheme_e'(policy_q.quota_scheme)
          },
          epoch_cycles: epoch_q.epoch_cycles,
          seed: seed_q.seed
      };

  function automatic id_t id_of(logic [4:0] tag);
    return id_t'(kernel_t'(tag));
  endfunction

  assign command_o = '{
          launch: launch_q,
          cancel: cancel_q,
          id: id_of(kernel_q.tag),
          last_block: kernel_q.last_block,
          stream: order_q.stream,
          rank: order_q.rank,
          after_valid: after_q.named,
          after: {
            id_of(after_q.fourth), id_of(after_q.third), id_of(after_q.second), id_of(after_q.first)
          },
          footprint: '{
              warps: warp_count_t'(kernel_q.warps),
              registers: registers_t'(needs_q.registers),
              shared: shared_t'(needs_q.shared),
              barriers: barriers_t'(barriers_q.barriers),
              carveout: shared_t'(extras_q.carveout),
              local_bytes: order_q.local_bytes,
              private_need: private_t'(extras_q.private_need),
              tenant: tenants_t'(kernel_q.tenant)
          }
      };

  assign write_o = '{
          kind: write_q,
          sm: sm_t'(setting_q.sm),
          tenant: tenants_t'(setting_q.tenant),
          value: setting_q.value,
          flag: setting_q.flag
      };

  // Replies.

  counters_t counters_q;
  logic [31:0] counter_q, parameter_q;

  always_ff @(posedge clk_i) begin
    {counters_q, parameter_q} <= '0;
    for (int sm = 0; sm < Sms; sm++) begin
      for (int t = 0; t < TenantRows; t++) begin
        if (value_i[6:2] == 5'(4 * sm + t)) counters_q <= counters_i[sm][t];
      end
    end
    counter_q <= counters_q[{~value_i[1:0], 5'b0}+:32];
    for (int p = 0; p < $size(Parameters); p++) begin
      if (value_i[4:0] == 5'(p)) parameter_q <= Parameters[p];
    end

    case (address_i)
      RegIdentity: reply_o <= reg_identity_t'{version: 16'(Version), magic: 16'(Magic)};
      RegParameter: reply_o <= parameter_q;
      RegCounter: reply_o <= counter_q;
      RegTrace: begin
        reply_o <= word_i != '0 ? trace_word_i
            : 32'(reg_trace_t'{available: available_i, started: started_o});
      end
      default: reply_o <= '0;
    endcase
  end
endmodule
