// The warpsched checker and model, through DPI. It mirrors warpsched.h call for call, and
// docs/c-abi.md is the manual. Unless a call returns WARPSCHED_OK, its outputs are zero or empty.
package warpsched_pkg;
  // verilator lint_off UNUSEDPARAM
  // BEGIN GENERATED
  localparam int WARPSCHED_ABI_VERSION = 1;

  localparam int WARPSCHED_OK = 0;  // All is well.
  localparam int WARPSCHED_VIOLATION = 1;  // The design has broken a rule.
  localparam int WARPSCHED_BAD_INPUT = 2;  // An argument, a file or an event makes no sense.
  localparam int WARPSCHED_NONE = 3;  // There is nothing to give.
  localparam int WARPSCHED_REFUSED = 4;  // The model or the admission turned the request down.
  localparam int WARPSCHED_GAP = 5;  // Events were lost, which is no verdict on the design.
  localparam int WARPSCHED_BAD_HANDLE = 6;  // The handle is null, freed, or of another kind of object.
  localparam int WARPSCHED_PANIC = 7;  // A fault in warpsched; the object can only be freed.

  localparam int WARPSCHED_EVENT_END = 1;
  localparam int WARPSCHED_EVENT_FINISH = 2;
  localparam int WARPSCHED_EVENT_PLACE = 3;
  localparam int WARPSCHED_EVENT_RESUME = 4;
  localparam int WARPSCHED_EVENT_ISSUE = 5;
  localparam int WARPSCHED_EVENT_START = 6;
  localparam int WARPSCHED_EVENT_RELEASE = 7;
  localparam int WARPSCHED_EVENT_RETIRE = 8;
  localparam int WARPSCHED_EVENT_PREEMPT = 9;
  localparam int WARPSCHED_EVENT_LANES = 10;
  localparam int WARPSCHED_EVENT_UNLOCK = 11;
  localparam int WARPSCHED_EVENT_ARRIVE = 12;
  localparam int WARPSCHED_EVENT_EXIT = 13;
  localparam int WARPSCHED_EVENT_READY = 14;
  localparam int WARPSCHED_EVENT_NEEDS = 15;
  localparam int WARPSCHED_EVENT_LAUNCH = 16;
  localparam int WARPSCHED_EVENT_CANCEL = 17;
  localparam int WARPSCHED_EVENT_RESET = 18;
  localparam int WARPSCHED_EVENT_CAP = 19;
  localparam int WARPSCHED_EVENT_QUOTA = 20;
  localparam int WARPSCHED_EVENT_EPOCH = 21;
  localparam int WARPSCHED_EVENT_THROTTLE = 22;

  localparam int WARPSCHED_FIELD_SEQ = 0;
  localparam int WARPSCHED_FIELD_KERNEL = 1;
  localparam int WARPSCHED_FIELD_BLOCK = 2;
  localparam int WARPSCHED_FIELD_SM = 3;
  localparam int WARPSCHED_FIELD_SLOT = 4;
  localparam int WARPSCHED_FIELD_WARP = 5;
  localparam int WARPSCHED_FIELD_WARPS = 6;
  localparam int WARPSCHED_FIELD_LONG_WAIT = 7;
  localparam int WARPSCHED_FIELD_BLOCKS = 8;
  localparam int WARPSCHED_FIELD_THREADS = 9;
  localparam int WARPSCHED_FIELD_REGISTERS = 10;
  localparam int WARPSCHED_FIELD_SHARED = 11;
  localparam int WARPSCHED_FIELD_BARRIERS = 12;
  localparam int WARPSCHED_FIELD_SCALAR_REGISTERS = 13;
  localparam int WARPSCHED_FIELD_GLOBAL_SHARED = 14;
  localparam int WARPSCHED_FIELD_LOCAL = 15;
  localparam int WARPSCHED_FIELD_STREAM = 16;
  localparam int WARPSCHED_FIELD_PRIORITY = 17;
  localparam int WARPSCHED_FIELD_CARVEOUT = 18;
  localparam int WARPSCHED_FIELD_BARRIER = 19;
  localparam int WARPSCHED_FIELD_COUNT = 20;
  localparam int WARPSCHED_FIELD_WAIT = 21;
  localparam int WARPSCHED_FIELD_STALLED = 22;
  localparam int WARPSCHED_FIELD_TENANT = 23;
  localparam int WARPSCHED_FIELD_PARTNER = 24;
  localparam int WARPSCHED_FIELD_LANES = 25;
  localparam int WARPSCHED_FIELD_COMMON = 26;
  localparam int WARPSCHED_FIELD_MEMORY = 27;
  localparam int WARPSCHED_FIELD_PREEMPT = 28;
  localparam int WARPSCHED_FIELD_SHARE = 29;
  localparam int WARPSCHED_FIELD_GUARANTEED = 30;
  localparam int WARPSCHED_FIELD_TENTHS = 31;
  localparam int WARPSCHED_FIELD_BASE_REGISTERS = 48;
  localparam int WARPSCHED_FIELD_BASE_SHARED = 49;
  localparam int WARPSCHED_FIELD_BASE_BARRIERS = 50;
  localparam int WARPSCHED_FIELD_BASE_SCALAR_REGISTERS = 51;
  localparam int WARPSCHED_FIELD_BASE_GLOBAL_SHARED = 52;
  localparam int WARPSCHED_FIELD_AFTER_0 = 56;
  localparam int WARPSCHED_FIELD_AFTER_1 = 57;
  localparam int WARPSCHED_FIELD_AFTER_2 = 58;
  localparam int WARPSCHED_FIELD_AFTER_3 = 59;
  // END GENERATED

  // What a probe's port holds when nothing is connected to it. No field's value looks like it.
  localparam logic [64:0] WARPSCHED_ABSENT = {1'b1, 64'b0};
  // verilator lint_on UNUSEDPARAM

  // A checker, a model or another object. 0 is never one.
  typedef longint unsigned warpsched_handle;

  // One line of an event log. Start from zeros, and set only what the design shows.
  typedef struct packed {
    bit [63:0][63:0] value;  // by WARPSCHED_FIELD_*
    bit [63:0] shown;  // bit f says that value[f] is meant
    bit [63:0] kind;  // a WARPSCHED_EVENT_*
    bit [63:0] cycle;
  } warpsched_event;

  // Gives one of an event's fields a value.
  function automatic void warpsched_set(ref warpsched_event item, input int field,
                                        input longint unsigned value);
    item.shown[field] = 1'b1;
    item.value[field] = value;
  endfunction

  // One launch of the stimulus, and what its warps do.
  typedef struct packed {
    // BEGIN GENERATED
    int unsigned leavers;
    int unsigned syncs;
    int unsigned skew;
    int unsigned cycles;
    int unsigned priority_;
    int unsigned stream;
    int unsigned global_shared;
    int unsigned scalar_registers;
    int unsigned barriers;
    int unsigned shared;
    int unsigned registers;
    int unsigned warps;
    int unsigned threads;
    int unsigned blocks;
    int unsigned kernel;
    int unsigned delay;
    // END GENERATED
  } warpsched_launch;

  // The version of the library, to compare with WARPSCHED_ABI_VERSION.
  import "DPI-C" function int unsigned warpsched_abi_version();

  // Why this thread's last failed call failed. WARPSCHED_NONE is no failure.
  import "DPI-C" function string warpsched_error();

  // BEGIN GENERATED
  // Frees any object. Its handle is never valid again.
  import "DPI-C" function int warpsched_free(input warpsched_handle object);

  // An event as one line of a JSON Lines log.
  import "DPI-C" function int warpsched_event_to_json(input warpsched_event item,
      output string json);

  // The event on one line of a JSON Lines log.
  import "DPI-C" function int warpsched_event_from_json(input string json,
      output warpsched_event item);

  // Starts a check. `device` is a preset or a device file, `settings` is "KEY=VALUE; ..." or
  // empty, and `level` is "legal", "policy" or "exact".
  import "DPI-C" function int warpsched_checker_new(input string device, input string settings,
      input string level, output warpsched_handle check);

  // Takes one of the design's events. A cycle's events may come in any order, and are judged
  // when a later cycle begins.
  import "DPI-C" function int warpsched_checker_push(input warpsched_handle check,
      input warpsched_event item);

  // Declares that no event before `cycle` is still to come, so that deadlines can pass.
  import "DPI-C" function int warpsched_checker_advance(input warpsched_handle check,
      input longint unsigned cycle);

  // Ends the run. Only OK is a pass; a checker that was given a malformed event never passes.
  import "DPI-C" function int warpsched_checker_finish(input warpsched_handle check);

  // The rule that was broken, and when; or NONE.
  import "DPI-C" function int warpsched_checker_violation(input warpsched_handle check,
      output string rule, output longint unsigned cycle);

  // The report that `warpsched check` prints.
  import "DPI-C" function int warpsched_checker_report(input warpsched_handle check,
      output string text);

  // The report that `warpsched check --json` prints.
  import "DPI-C" function int warpsched_checker_report_json(input warpsched_handle check,
      output string json);

  // Makes a model of a device's dispatcher and warp schedulers.
  import "DPI-C" function int warpsched_model_new(input string device, input string settings,
      output warpsched_handle model);

  // Runs the model up to `cycle`, and gives the oldest decision not yet taken; or NONE.
  import "DPI-C" function int warpsched_model_step(input warpsched_handle model,
      input longint unsigned cycle, output warpsched_event decision);

  // Applies an input after the decisions of its cycle. If that is REFUSED, the error starts with
  // the name of the rule.
  import "DPI-C" function int warpsched_model_input(input warpsched_handle model,
      input warpsched_event item);

  // The next cycle in which the model may decide something without an input; or NONE.
  import "DPI-C" function int warpsched_model_next_cycle(input warpsched_handle model,
      output longint unsigned cycle);

  // Starts the sequence of launches that `warpsched stimulus` prints with these options, whose
  // defaults there are 256 `ids` and a `pace` of 16.
  import "DPI-C" function int warpsched_stimulus_new(input string device, input string settings,
      input longint unsigned seed, input int unsigned ids, input int single_blocks,
      input int unsigned pace, output warpsched_handle stimulus);

  // The next launch. There is always one.
  import "DPI-C" function int warpsched_stimulus_next(input warpsched_handle stimulus,
      output warpsched_launch launch);

  // Starts memory admission. `memories` has each device's size, as in "16GiB, 8GiB". An empty
  // `policy` and a negative `patience` are the defaults; a `patience` of 2^32 - 1 has no bound.
  import "DPI-C" function int warpsched_admission_new(input string memories, input string policy,
      input longint patience, output warpsched_handle admission);

  // Adds a client. A lower `urgency` wins.
  import "DPI-C" function int warpsched_admission_connect(input warpsched_handle admission,
      input int urgency, output longint unsigned client);

  // Removes a client, with its request and all that it holds.
  import "DPI-C" function int warpsched_admission_disconnect(input warpsched_handle admission,
      input longint unsigned client);

  // Queues a request. 0 `bytes` is a whole device, `devices` is a mask or 0 for any, and a
  // negative `timeout` is none.
  import "DPI-C" function int warpsched_admission_reserve(input warpsched_handle admission,
      input longint unsigned now, input longint unsigned client, input longint unsigned bytes,
      input longint unsigned devices, input longint timeout);

  // Withdraws the client's request; or NONE.
  import "DPI-C" function int warpsched_admission_cancel(input warpsched_handle admission,
      input longint unsigned client);

  // Gives back memory; 0 `bytes` is a whole device.
  import "DPI-C" function int warpsched_admission_release(input warpsched_handle admission,
      input longint unsigned client, input int unsigned device, input longint unsigned bytes);

  // The next answer that is due, in which 0 `bytes` means that the request timed out; or NONE.
  import "DPI-C" function int warpsched_admission_poll(input warpsched_handle admission,
      input longint unsigned now, output longint unsigned client, output int unsigned device,
      output longint unsigned bytes);

  // When the next request times out; or NONE.
  import "DPI-C" function int warpsched_admission_next_deadline(input warpsched_handle admission,
      output longint unsigned deadline);

  // The bytes of a device that nobody holds.
  import "DPI-C" function int warpsched_admission_available(input warpsched_handle admission,
      input int unsigned device, output longint unsigned bytes);

  // Does what the command "occupancy", "plan" or "run" does. `options` is a JSON object, and the
  // answer is what the command prints with `--json`.
  import "DPI-C" function int warpsched_ask(input string command, input string options,
      output string json);
  // END GENERATED

  // The checker of each monitor, by the path of the scope that the monitor is in.
  warpsched_handle warpsched_monitors[string];

  // A hierarchical path without its last name.
  function automatic string warpsched_parent(string path);
    for (int i = path.len() - 1; i > 0; i--) if (path[i] == ".") return path.substr(0, i - 1);
    return "";
  endfunction
endpackage
