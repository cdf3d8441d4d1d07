// The register map and the records of the trace. A test makes this from src/link/; do not edit it.
package ws_map_pkg;
  localparam int Magic = 'h5753, Version = 1;
  localparam int FifoWords = 512, BurstWords = 15;
  localparam int MaxSms = 8, MaxSlots = 16;
  localparam int MaxKernels = 32, MaxTenants = 4;
  localparam logic [2:0] DoLaunch = 0;
  localparam logic [2:0] DoCancel = 1;
  localparam logic [2:0] DoReset = 2;
  localparam logic [2:0] DoCap = 3;
  localparam logic [2:0] DoQuota = 4;
  localparam logic [2:0] DoThrottle = 5;
  localparam logic [2:0] DoEpoch = 6;
  localparam int Parameters[19] = '{
    ws_config_pkg::Sms,
    ws_config_pkg::SmsPerTpc,
    ws_config_pkg::WarpSlots,
    ws_config_pkg::BlockSlots,
    ws_config_pkg::Schedulers,
    ws_config_pkg::BarrierIds,
    ws_config_pkg::KernelSlots,
    ws_config_pkg::PoolGranules,
    ws_config_pkg::SharedGranules,
    ws_config_pkg::BarrierGranules,
    ws_config_pkg::LaunchLatency,
    ws_config_pkg::DispatchLatency,
    ws_config_pkg::DispatchBlocks,
    ws_config_pkg::DispatchInterval,
    ws_config_pkg::FreeLatency,
    ws_config_pkg::StartInterval,
    ws_config_pkg::WarpSize,
    ws_config_pkg::Tenants,
    ws_config_pkg::Sharing
  };

  localparam logic [7:0] RegIdentity = 'h00;
  typedef struct packed {
    logic [15:0] magic;
    logic [15:0] version;
  } reg_identity_t;

  localparam logic [7:0] RegParameter = 'h01;
  typedef struct packed {
    logic [31:0] value;
  } reg_parameter_t;

  localparam logic [7:0] RegTrace = 'h02;
  typedef struct packed {
    logic [0:0] started;
    logic [15:0] available;
  } reg_trace_t;

  localparam logic [7:0] RegCounter = 'h03;
  typedef struct packed {
    logic [31:0] value;
  } reg_counter_t;

  localparam logic [7:0] RegPolicy = 'h80;
  typedef struct packed {
    logic [1:0] quota_scheme;
    logic [4:0] active_warps;
    logic [0:0] rotate;
    logic [2:0] order;
    logic [5:0] max_kernels;
    logic [0:0] local_drain;
    logic [0:0] even_odd;
    logic [0:0] round_robin;
  } reg_policy_t;

  localparam logic [7:0] RegEpoch = 'h81;
  typedef struct packed {
    logic [19:0] epoch_cycles;
  } reg_epoch_t;

  localparam logic [7:0] RegSeed = 'h82;
  typedef struct packed {
    logic [15:0] seed;
  } reg_seed_t;

  localparam logic [7:0] RegPipelines = 'h83;
  typedef struct packed {
    logic [7:0] sleep;
    logic [7:0] arrive;
    logic [11:0] exit;
  } reg_pipelines_t;

  localparam logic [7:0] RegRestart = 'h84;
  typedef struct packed {
    logic [0:0] unused;
  } reg_restart_t;

  localparam logic [7:0] RegUntil = 'h85;
  typedef struct packed {
    logic [31:0] cycle;
  } reg_until_t;

  localparam logic [7:0] RegCommand = 'h86;
  typedef struct packed {
    logic [2:0] action;
    logic [7:0] ticket;
  } reg_command_t;

  localparam logic [7:0] RegSetting = 'h87;
  typedef struct packed {
    logic [0:0] flag;
    logic [3:0] tenant;
    logic [2:0] sm;
    logic [19:0] value;
  } reg_setting_t;

  localparam logic [7:0] RegKernel = 'h88;
  typedef struct packed {
    logic [3:0] tenant;
    logic [4:0] warps;
    logic [15:0] last_block;
    logic [4:0] tag;
  } reg_kernel_t;

  localparam logic [7:0] RegOrder = 'h89;
  typedef struct packed {
    logic [15:0] local_bytes;
    logic [3:0] rank;
    logic [7:0] stream;
  } reg_order_t;

  localparam logic [7:0] RegAfter = 'h8a;
  typedef struct packed {
    logic [3:0] named;
    logic [4:0] fourth;
    logic [4:0] third;
    logic [4:0] second;
    logic [4:0] first;
  } reg_after_t;

  localparam logic [7:0] RegNeeds = 'h8b;
  typedef struct packed {
    logic [15:0] shared;
    logic [15:0] registers;
  } reg_needs_t;

  localparam logic [7:0] RegExtras = 'h8c;
  typedef struct packed {
    logic [15:0] private_need;
    logic [15:0] carveout;
  } reg_extras_t;

  localparam logic [7:0] RegBarriers = 'h8d;
  typedef struct packed {
    logic [15:0] barriers;
  } reg_barriers_t;

  function automatic logic [31:0] rec_cycle(
      logic [2:0] sm,
      logic [23:0] low);
    return {5'd0, sm, 24'({low})};
  endfunction

  function automatic logic [31:0] rec_taken(
      logic [2:0] sm,
      logic [23:0] low);
    return {5'd1, sm, 24'({low})};
  endfunction

  function automatic logic [31:0] rec_paused(
      logic [2:0] sm,
      logic [23:0] low);
    return {5'd2, sm, 24'({low})};
  endfunction

  function automatic logic [31:0] rec_finish(
      logic [2:0] sm,
      logic [4:0] tag);
    return {5'd3, sm, 24'({tag})};
  endfunction

  function automatic logic [31:0] rec_base(
      logic [2:0] sm,
      logic [23:0] shared);
    return {5'd4, sm, 24'({shared})};
  endfunction

  function automatic logic [31:0] rec_carveout(
      logic [2:0] sm,
      logic [23:0] shared);
    return {5'd5, sm, 24'({shared})};
  endfunction

  function automatic logic [31:0] rec_shape(
      logic [2:0] sm,
      logic [4:0] tag,
      logic [4:0] warps,
      logic [3:0] tenant,
      logic [0:0] paired,
      logic [3:0] partner,
      logic [0:0] resume);
    return {5'd6, sm, 24'({resume, partner, paired, tenant, warps, tag})};
  endfunction

  function automatic logic [31:0] rec_place(
      logic [2:0] sm,
      logic [3:0] slot,
      logic [15:0] index);
    return {5'd7, sm, 24'({index, slot})};
  endfunction

  function automatic logic [31:0] rec_issue(
      logic [2:0] sm,
      logic [15:0] warps);
    return {5'd8, sm, 24'({warps})};
  endfunction

  function automatic logic [31:0] rec_start(
      logic [2:0] sm,
      logic [3:0] slot,
      logic [3:0] warp);
    return {5'd9, sm, 24'({warp, slot})};
  endfunction

  function automatic logic [31:0] rec_release(
      logic [2:0] sm,
      logic [15:0] warps);
    return {5'd10, sm, 24'({warps})};
  endfunction

  function automatic logic [31:0] rec_retire(
      logic [2:0] sm,
      logic [3:0] slot);
    return {5'd11, sm, 24'({slot})};
  endfunction

  function automatic logic [31:0] rec_preempt(
      logic [2:0] sm,
      logic [3:0] slot);
    return {5'd12, sm, 24'({slot})};
  endfunction

  function automatic logic [31:0] rec_lanes(
      logic [2:0] sm,
      logic [15:0] warps,
      logic [7:0] lanes);
    return {5'd13, sm, 24'({lanes, warps})};
  endfunction

  function automatic logic [31:0] rec_arrive(
      logic [2:0] sm,
      logic [15:0] warps,
      logic [3:0] barrier,
      logic [2:0] count,
      logic [0:0] waits);
    return {5'd14, sm, 24'({waits, count, barrier, warps})};
  endfunction

  function automatic logic [31:0] rec_exit(
      logic [2:0] sm,
      logic [15:0] warps);
    return {5'd15, sm, 24'({warps})};
  endfunction

  function automatic logic [31:0] rec_ready(
      logic [2:0] sm,
      logic [15:0] warps);
    return {5'd16, sm, 24'({warps})};
  endfunction

  function automatic logic [31:0] rec_common(
      logic [2:0] sm,
      logic [15:0] warps);
    return {5'd17, sm, 24'({warps})};
  endfunction

  function automatic logic [31:0] rec_needs(
      logic [2:0] sm,
      logic [15:0] memory);
    return {5'd18, sm, 24'({memory})};
  endfunction
endpackage
