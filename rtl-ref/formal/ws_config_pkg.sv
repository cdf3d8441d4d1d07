// Small sizes for the proofs. proofs.sby defines the ones that vary.
package ws_config_pkg;
  parameter int Sms = `SMS;
  parameter int SmsPerTpc = 2;
  parameter int WarpSlots = `WARP_SLOTS;
  parameter int BlockSlots = `BLOCK_SLOTS;
  parameter int Schedulers = 2;
  parameter int BarrierIds = 2;
  parameter int KernelSlots = 2;
  parameter int PoolGranules = 3;
  parameter int SharedGranules = `SHARED;
  parameter int BarrierGranules = 3;
  parameter int LaunchLatency = 1;
  parameter int DispatchLatency = `STAGES;
  parameter int DispatchBlocks = 1;
  parameter int DispatchInterval = `STAGES + 1;
  parameter int FreeLatency = 1;
  parameter int StartInterval = 1;
  parameter int WarpSize = 1;
  parameter int Tenants = 0;
  parameter int Sharing = `SHARING;
  parameter int IdBits = 1;
  parameter int BlockBits = 1;
  parameter int StreamBits = 2;
  parameter int PriorityBits = 1;
  parameter int LocalBits = 1;
  parameter int QuotaBits = 4;
endpackage
