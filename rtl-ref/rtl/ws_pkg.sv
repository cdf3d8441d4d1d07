// Types shared by the dispatcher and the warp scheduler. docs/spec.md defines their behaviour.
//
// Throughout, a cycle elapses on each clock with `advance_i` high, and `rst_i` is synchronous.
// A loop under a test such as `if (mask != '0)` would give the same result without it: the test
// spares a simulator the idle parts of a large GPU. Modules that repeat for each SM have no
// function call or `break`, as Verilator would then compile each instance anew.
// `x & -x` is the lowest set bit of x.
package ws_pkg;
  import ws_config_pkg::*;

  // The width that holds 0 to `largest`.
  function automatic int bits_for(int largest);
    return largest < 1 ? 1 : $clog2(largest + 1);
  endfunction

  localparam int AfterIds = 4;

  // The mechanisms that are built in. The fields of the others are ignored, or stay 0.
  localparam bit HasTenants = Tenants > 0;
  localparam bit HasPairs = Sharing != 0;
  localparam bit PairsShareRegisters = Sharing == 1;
  localparam bit PairsShareMemory = Sharing == 2;
  localparam int TenantRows = HasTenants ? Tenants : 1;

  // Sets, with a bit for each member. Warp slot w belongs to scheduler w mod Schedulers.
  typedef logic [Sms-1:0] sms_t;
  typedef logic [WarpSlots-1:0] warps_t;
  typedef logic [BlockSlots-1:0] slots_t;
  typedef logic [KernelSlots-1:0] kernels_t;
  typedef logic [TenantRows-1:0] tenants_t;  // one-hot or empty, as a kernel's tenant

  // Indices.
  typedef logic [bits_for(Sms-1)-1:0] sm_t;
  typedef logic [bits_for(WarpSlots-1)-1:0] warp_t;
  typedef logic [bits_for(BlockSlots-1)-1:0] slot_t;
  typedef logic [bits_for(KernelSlots-1)-1:0] kernel_t;
  typedef logic [bits_for(Schedulers-1)-1:0] scheduler_t;
  typedef logic [bits_for(BarrierIds-1)-1:0] barrier_t;

  // Counts. Resources are in granules, but the one that pairs share is in its own units.
  typedef logic [bits_for(WarpSlots)-1:0] warp_count_t;
  typedef logic [bits_for(BlockSlots)-1:0] slot_count_t;
  typedef logic [bits_for(KernelSlots)-1:0] kernel_count_t;
  typedef logic [bits_for(PoolGranules)-1:0] registers_t;
  typedef logic [bits_for(SharedGranules)-1:0] shared_t;
  typedef logic [bits_for(BarrierGranules)-1:0] barriers_t;
  typedef registers_t [Schedulers-1:0] pools_t;
  typedef logic [bits_for(WarpSize)-1:0] lanes_t;
  typedef logic [bits_for(PairsShareMemory ? SharedGranules : PoolGranules)-1:0] private_t;

  // Values that the host chooses.
  typedef logic [IdBits-1:0] id_t;
  typedef logic [BlockBits-1:0] block_t;
  typedef logic [StreamBits-1:0] stream_t;
  typedef logic [PriorityBits-1:0] priority_t;
  typedef logic [LocalBits-1:0] local_t;
  typedef logic [QuotaBits-1:0] quota_t;
  typedef logic [bits_for(BlockSlots+1)-1:0] cap_t;
  localparam cap_t NoCap = cap_t'(BlockSlots + 1);

  // The throttle's draws step by this from cycle to cycle, and by 257 times this from SM to SM.
  localparam int DrawStep = 40503;
  typedef logic [15:0] draw_t;
  typedef logic [3:0] tenths_t;

  // The warp slots of each scheduler.
  typedef warps_t [Schedulers-1:0] per_scheduler_t;
  function automatic per_scheduler_t deal_slots();
    per_scheduler_t dealt = '0;
    for (int w = 0; w < WarpSlots; w++) dealt[w%Schedulers][w] = 1'b1;
    return dealt;
  endfunction
  localparam per_scheduler_t SlotsOf = deal_slots();

  // Policies.

  typedef enum logic [2:0] {
    Lrr,
    Gto,
    Gty,
    Oldest,
    Lowest,
    TwoLevel,
    OwnerFirst
  } warp_policy_e;

  typedef enum logic [1:0] {
    Naive,  // `history` too
    Elastic,
    Rollover
  } quota_scheme_e;

  typedef struct packed {
    logic round_robin;  // `placement`: round-robin, else most-room
    logic even_odd;  // `sm_order`: even-odd, else ascending
    logic local_drain;
    kernel_count_t max_kernels;
  } dispatch_policy_t;

  typedef struct packed {
    warp_policy_e order;  // `warp_policy`
    logic rotate;  // `warp_slot`: rotate, else lowest
    warp_count_t active_warps;
    quota_scheme_e quota_scheme;
  } warp_policy_t;

  typedef struct packed {
    dispatch_policy_t dispatch;
    warp_policy_t warp;
    quota_t epoch_cycles;
    draw_t seed;  // SM 0's draw in the cycle after the reset
  } policy_t;

  // Inputs.

  // What one block needs. The host refuses a kernel that fits no idle SM.
  typedef struct packed {
    warp_count_t warps;
    registers_t registers;  // for each warp
    shared_t shared;
    barriers_t barriers;
    shared_t carveout;
    local_t local_bytes;
    private_t private_need;
    tenants_t tenant;
  } footprint_t;

  // A launch needs a free kernel slot and an id that is not in the table. A cancel uses only `id`.
  typedef struct packed {
    logic launch;
    logic cancel;
    id_t id;
    block_t last_block;  // one less than the number of blocks
    stream_t stream;  // 0 is the NULL stream
    priority_t rank;  // `priority`: lower wins
    logic [AfterIds-1:0] after_valid;
    id_t [AfterIds-1:0] after;
    footprint_t footprint;
  } command_t;

  // Firmware's inputs.
  typedef enum logic [2:0] {
    WriteNothing,
    WriteCap,       // `value` is at most NoCap, and `flag` is `preempt`
    WriteQuota,     // `value` is the share, and `flag` is `guaranteed`
    WriteThrottle,  // `value` is in tenths
    WriteEpoch
  } write_e;

  typedef struct packed {
    write_e kind;
    sm_t sm;
    tenants_t tenant;
    quota_t value;
    logic flag;
  } write_t;

  // One scheduler's warp reaches a barrier, in any cycle after the warp's start.
  typedef struct packed {
    warps_t warp;  // one-hot, or empty
    logic waits;
    barrier_t barrier;
    warp_count_t count;  // 0 for all members
  } arrival_t;

  // What an SM's pipelines report in one cycle. The first four are levels.
  typedef struct packed {
    warps_t ready;
    warps_t long_wait;
    warps_t common;
    warps_t memory;
    warps_t exits;
    slots_t unlocks;
    lanes_t [Schedulers-1:0] absent;  // the inactive lanes of each scheduler's issue
    arrival_t [Schedulers-1:0] arrivals;
  } report_t;

  // Decisions, which make up the trace port. Fields mean nothing while `valid` is low.

  typedef struct packed {
    id_t id;
    block_t block;
  } tag_t;

  typedef struct packed {
    logic valid;
    id_t  id;
  } finish_t;

  typedef struct packed {
    logic valid;
    tag_t tag;
    kernel_t kernel;
    sm_t sm;
    slot_t slot;
    warp_count_t warps;
    shared_t base;
    shared_t carveout;
    tenants_t tenant;
    logic resume;
    logic paired;
    slot_t partner;
  } place_t;

  typedef struct packed {
    logic  valid;
    tag_t  tag;
    slot_t slot;
    warp_t warp;
  } start_t;

  typedef struct packed {
    logic valid;
    tag_t tag;
    kernel_t kernel;
    slot_t slot;
    tenants_t tenant;
    logic preempted;
  } retire_t;

  typedef struct packed {
    logic  valid;
    tag_t  tag;
    slot_t slot;
  } preempt_t;

  typedef struct packed {
    warps_t  issue;  // at most one warp of each scheduler
    start_t  start;
    warps_t  released;
    retire_t retire;
    preempt_t preempt;
  } sm_trace_t;

  // What an SM counts for one tenant.
  typedef struct packed {
    logic [31:0] issues;
    logic [31:0] threads;
    logic [31:0] idle;
    logic [31:0] lost;
  } counters_t;
  typedef counters_t [TenantRows-1:0] sm_counters_t;

  // The time that all SMs share.
  typedef struct packed {
    logic  gating;  // there has been an epoch
    logic  starts;  // one starts in this cycle
    logic  asked;   // because of an `epoch` input
    draw_t draw;
  } epoch_t;

  // Inside the dispatcher.

  // What some number of blocks of one kernel take from an SM.
  typedef struct packed {
    logic possible;  // no field overflowed
    warp_count_t warps;
    shared_t shared;
    barriers_t barriers;
    pools_t pools;  // counted from the pool that is next in turn
  } demand_t;

  // Some of an SM's counted resources.
  typedef struct packed {
    warp_count_t warps;
    barriers_t barriers;
    pools_t pools;
  } amounts_t;

  // A block that no longer holds anything.
  typedef struct packed {
    logic valid;
    kernel_t kernel;
    slot_t slot;
    tenants_t tenant;
    logic saved;
    logic [(HasTenants ? BlockBits : 1)-1:0] block;
  } free_t;

  // Where a block would go on one SM.
  typedef struct packed {
    slot_t   slot;
    shared_t base;
    shared_t carveout;
    slot_t   partner;
  } offer_t;

  // A choice takes seven steps. Each cycle starts an attempt, and the rate limit drops those that
  // follow a success too closely to have seen it. So a register can follow as many of the steps as
  // the device's latency and rate leave cycles for; the others become wires. With pairs, a free
  // can change what a reservation means, so the steps from StepCompare on share one cycle.
  typedef enum int {
    StepHead,     // find the head of the queue
    StepFetch,    // read its footprint
    StepDemand,   // multiply that by 1 to BlockSlots
    StepCompare,  // compare each multiple with what each SM has free, and measure its holes
    StepRoom,     // compare with the holes, and reduce to each SM's room
    StepChoose,   // choose an SM
    StepReserve   // update the tables
  } step_e;

  // The cycles that an attempt takes from one step to a later one.
  function automatic int cycles(step_e from, step_e to);
    int stages = DispatchInterval / DispatchBlocks - 1;
    if (DispatchLatency < stages) stages = DispatchLatency;
    if (HasPairs && StepCompare < stages) stages = StepCompare;
    return (to < stages ? to : stages) - (from < stages ? from : stages);
  endfunction
endpackage
