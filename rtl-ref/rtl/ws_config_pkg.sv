// The sizes and latencies of one device; docs/rtl.md explains each.
// `warpsched cosim --device D --write-rtl DIR` writes this file for any other.
package ws_config_pkg;
  parameter int Sms = 4;
  parameter int SmsPerTpc = 2;
  parameter int WarpSlots = 16;
  parameter int BlockSlots = 4;
  parameter int Schedulers = 2;
  parameter int BarrierIds = 2;
  parameter int KernelSlots = 8;
  parameter int PoolGranules = 32;
  parameter int SharedGranules = 64;
  parameter int BarrierGranules = 0;
  parameter int LaunchLatency = 4;
  parameter int DispatchLatency = 7;
  parameter int DispatchBlocks = 1;
  parameter int DispatchInterval = 8;
  parameter int FreeLatency = 2;
  parameter int StartInterval = 1;
  parameter int WarpSize = 32;
  parameter int Tenants = 0;
  parameter int Sharing = 0;
  parameter int IdBits = 16;
  parameter int BlockBits = 16;
  parameter int StreamBits = 8;
  parameter int PriorityBits = 4;
  parameter int LocalBits = 16;
  parameter int QuotaBits = 20;
endpackage
