// The warpsched checker and model, for C99 and C++. docs/c-abi.md is the manual.
//
// A call returns a status, and writes its results through the pointers that end its arguments.
// Unless the status is WARPSCHED_OK, they are zero or empty. A string that a call gives belongs to
// the library, and lasts until the same thread's next call that gives one. Any thread may use any
// handle.

#ifndef WARPSCHED_H
#define WARPSCHED_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

enum {
  // BEGIN GENERATED
  WARPSCHED_ABI_VERSION = 1,

  WARPSCHED_OK = 0,  // All is well.
  WARPSCHED_VIOLATION = 1,  // The design has broken a rule.
  WARPSCHED_BAD_INPUT = 2,  // An argument, a file or an event makes no sense.
  WARPSCHED_NONE = 3,  // There is nothing to give.
  WARPSCHED_REFUSED = 4,  // The model or the admission turned the request down.
  WARPSCHED_GAP = 5,  // Events were lost, which is no verdict on the design.
  WARPSCHED_BAD_HANDLE = 6,  // The handle is null, freed, or of another kind of object.
  WARPSCHED_PANIC = 7,  // A fault in warpsched; the object can only be freed.

  WARPSCHED_EVENT_END = 1,
  WARPSCHED_EVENT_FINISH = 2,
  WARPSCHED_EVENT_PLACE = 3,
  WARPSCHED_EVENT_RESUME = 4,
  WARPSCHED_EVENT_ISSUE = 5,
  WARPSCHED_EVENT_START = 6,
  WARPSCHED_EVENT_RELEASE = 7,
  WARPSCHED_EVENT_RETIRE = 8,
  WARPSCHED_EVENT_PREEMPT = 9,
  WARPSCHED_EVENT_LANES = 10,
  WARPSCHED_EVENT_UNLOCK = 11,
  WARPSCHED_EVENT_ARRIVE = 12,
  WARPSCHED_EVENT_EXIT = 13,
  WARPSCHED_EVENT_READY = 14,
  WARPSCHED_EVENT_NEEDS = 15,
  WARPSCHED_EVENT_LAUNCH = 16,
  WARPSCHED_EVENT_CANCEL = 17,
  WARPSCHED_EVENT_RESET = 18,
  WARPSCHED_EVENT_CAP = 19,
  WARPSCHED_EVENT_QUOTA = 20,
  WARPSCHED_EVENT_EPOCH = 21,
  WARPSCHED_EVENT_THROTTLE = 22,

  WARPSCHED_FIELD_SEQ = 0,
  WARPSCHED_FIELD_KERNEL = 1,
  WARPSCHED_FIELD_BLOCK = 2,
  WARPSCHED_FIELD_SM = 3,
  WARPSCHED_FIELD_SLOT = 4,
  WARPSCHED_FIELD_WARP = 5,
  WARPSCHED_FIELD_WARPS = 6,
  WARPSCHED_FIELD_LONG_WAIT = 7,
  WARPSCHED_FIELD_BLOCKS = 8,
  WARPSCHED_FIELD_THREADS = 9,
  WARPSCHED_FIELD_REGISTERS = 10,
  WARPSCHED_FIELD_SHARED = 11,
  WARPSCHED_FIELD_BARRIERS = 12,
  WARPSCHED_FIELD_SCALAR_REGISTERS = 13,
  WARPSCHED_FIELD_GLOBAL_SHARED = 14,
  WARPSCHED_FIELD_LOCAL = 15,
  WARPSCHED_FIELD_STREAM = 16,
  WARPSCHED_FIELD_PRIORITY = 17,
  WARPSCHED_FIELD_CARVEOUT = 18,
  WARPSCHED_FIELD_BARRIER = 19,
  WARPSCHED_FIELD_COUNT = 20,
  WARPSCHED_FIELD_WAIT = 21,
  WARPSCHED_FIELD_STALLED = 22,
  WARPSCHED_FIELD_TENANT = 23,
  WARPSCHED_FIELD_PARTNER = 24,
  WARPSCHED_FIELD_LANES = 25,
  WARPSCHED_FIELD_COMMON = 26,
  WARPSCHED_FIELD_MEMORY = 27,
  WARPSCHED_FIELD_PREEMPT = 28,
  WARPSCHED_FIELD_SHARE = 29,
  WARPSCHED_FIELD_GUARANTEED = 30,
  WARPSCHED_FIELD_TENTHS = 31,
  WARPSCHED_FIELD_BASE_REGISTERS = 48,
  WARPSCHED_FIELD_BASE_SHARED = 49,
  WARPSCHED_FIELD_BASE_BARRIERS = 50,
  WARPSCHED_FIELD_BASE_SCALAR_REGISTERS = 51,
  WARPSCHED_FIELD_BASE_GLOBAL_SHARED = 52,
  WARPSCHED_FIELD_AFTER_0 = 56,
  WARPSCHED_FIELD_AFTER_1 = 57,
  WARPSCHED_FIELD_AFTER_2 = 58,
  WARPSCHED_FIELD_AFTER_3 = 59,
  // END GENERATED
};

// A checker, a model or another object. 0 is never one.
typedef uint64_t warpsched_handle;

// One line of an event log. Start from zeros, and set only what the design shows.
typedef struct warpsched_event {
  uint64_t cycle;
  uint64_t kind;       // a WARPSCHED_EVENT_*
  uint64_t shown;      // bit f says that value[f] is meant
  uint64_t value[64];  // by WARPSCHED_FIELD_*
} warpsched_event;

// Gives one of an event's fields a value.
static inline void warpsched_set(warpsched_event *item, int field, uint64_t value) {
  item->shown |= (uint64_t)1 << (field & 63);
  item->value[field & 63] = value;
}

// One launch of the stimulus, and what its warps do.
typedef struct warpsched_launch {
  // BEGIN GENERATED
  uint32_t delay;
  uint32_t kernel;
  uint32_t blocks;
  uint32_t threads;
  uint32_t warps;
  uint32_t registers;
  uint32_t shared;
  uint32_t barriers;
  uint32_t scalar_registers;
  uint32_t global_shared;
  uint32_t stream;
  uint32_t priority;
  uint32_t cycles;
  uint32_t skew;
  uint32_t syncs;
  uint32_t leavers;
  // END GENERATED
} warpsched_launch;

// The version of the library, to compare with WARPSCHED_ABI_VERSION.
uint32_t warpsched_abi_version(void);

// Why this thread's last failed call failed. WARPSCHED_NONE is no failure.
const char *warpsched_error(void);

// BEGIN GENERATED
// Frees any object. Its handle is never valid again.
int32_t warpsched_free(warpsched_handle object);

// An event as one line of a JSON Lines log.
int32_t warpsched_event_to_json(const warpsched_event *item, const char **json);

// The event on one line of a JSON Lines log.
int32_t warpsched_event_from_json(const char *json, warpsched_event *item);

// Starts a check. `device` is a preset or a device file, `settings` is "KEY=VALUE; ..." or
// empty, and `level` is "legal", "policy" or "exact".
int32_t warpsched_checker_new(const char *device, const char *settings, const char *level,
    warpsched_handle *check);

// Takes one of the design's events. A cycle's events may come in any order, and are judged
// when a later cycle begins.
int32_t warpsched_checker_push(warpsched_handle check, const warpsched_event *item);

// Declares that no event before `cycle` is still to come, so that deadlines can pass.
int32_t warpsched_checker_advance(warpsched_handle check, uint64_t cycle);

// Ends the run. Only OK is a pass; a checker that was given a malformed event never passes.
int32_t warpsched_checker_finish(warpsched_handle check);

// The rule that was broken, and when; or NONE.
int32_t warpsched_checker_violation(warpsched_handle check, const char **rule, uint64_t *cycle);

// The report that `warpsched check` prints.
int32_t warpsched_checker_report(warpsched_handle check, const char **text);

// The report that `warpsched check --json` prints.
int32_t warpsched_checker_report_json(warpsched_handle check, const char **json);

// Makes a model of a device's dispatcher and warp schedulers.
int32_t warpsched_model_new(const char *device, const char *settings, warpsched_handle *model);

// Runs the model up to `cycle`, and gives the oldest decision not yet taken; or NONE.
int32_t warpsched_model_step(warpsched_handle model, uint64_t cycle, warpsched_event *decision);

// Applies an input after the decisions of its cycle. If that is REFUSED, the error starts with
// the name of the rule.
int32_t warpsched_model_input(warpsched_handle model, const warpsched_event *item);

// The next cycle in which the model may decide something without an input; or NONE.
int32_t warpsched_model_next_cycle(warpsched_handle model, uint64_t *cycle);

// Starts the sequence of launches that `warpsched stimulus` prints with these options, whose
// defaults there are 256 `ids` and a `pace` of 16.
int32_t warpsched_stimulus_new(const char *device, const char *settings, uint64_t seed,
    uint32_t ids, int32_t single_blocks, uint32_t pace, warpsched_handle *stimulus);

// The next launch. There is always one.
int32_t warpsched_stimulus_next(warpsched_handle stimulus, warpsched_launch *launch);

// Starts memory admission. `memories` has each device's size, as in "16GiB, 8GiB". An empty
// `policy` and a negative `patience` are the defaults; a `patience` of 2^32 - 1 has no bound.
int32_t warpsched_admission_new(const char *memories, const char *policy, int64_t patience,
    warpsched_handle *admission);

// Adds a client. A lower `urgency` wins.
int32_t warpsched_admission_connect(warpsched_handle admission, int32_t urgency,
    uint64_t *client);

// Removes a client, with its request and all that it holds.
int32_t warpsched_admission_disconnect(warpsched_handle admission, uint64_t client);

// Queues a request. 0 `bytes` is a whole device, `devices` is a mask or 0 for any, and a
// negative `timeout` is none.
int32_t warpsched_admission_reserve(warpsched_handle admission, uint64_t now, uint64_t client,
    uint64_t bytes, uint64_t devices, int64_t timeout);

// Withdraws the client's request; or NONE.
int32_t warpsched_admission_cancel(warpsched_handle admission, uint64_t client);

// Gives back memory; 0 `bytes` is a whole device.
int32_t warpsched_admission_release(warpsched_handle admission, uint64_t client, uint32_t device,
    uint64_t bytes);

// The next answer that is due, in which 0 `bytes` means that the request timed out; or NONE.
int32_t warpsched_admission_poll(warpsched_handle admission, uint64_t now, uint64_t *client,
    uint32_t *device, uint64_t *bytes);

// When the next request times out; or NONE.
int32_t warpsched_admission_next_deadline(warpsched_handle admission, uint64_t *deadline);

// The bytes of a device that nobody holds.
int32_t warpsched_admission_available(warpsched_handle admission, uint32_t device,
    uint64_t *bytes);

// Does what the command "occupancy", "plan" or "run" does. `options` is a JSON object, and the
// answer is what the command prints with `--json`.
int32_t warpsched_ask(const char *command, const char *options, const char **json);
// END GENERATED

#ifdef __cplusplus
}
#endif

#endif
