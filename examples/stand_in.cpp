// The model as the scheduler of a C++ simulator. The simulator's part is the pipelines: here, an
// instruction takes 4 cycles and a warp has 10 of them.
//
//   c++ stand_in.cpp @warpsched-sdk/cc.flags && ./a.out

#include <warpsched.h>

#include <cstdio>
#include <cstdlib>
#include <initializer_list>
#include <utility>

constexpr int kSms = 4, kWarpSlots = 16, kLatency = 4, kInstructions = 10;

struct Warp {
  int left = 0;
  uint64_t ready_at = 0;
};

// Whether a call gave something. Any failure ends the program.
static bool gave(int32_t status) {
  if (status == WARPSCHED_OK || status == WARPSCHED_NONE) return status == WARPSCHED_OK;
  std::fprintf(stderr, "warpsched: %s\n", warpsched_error());
  std::exit(1);
}

int main() {
  warpsched_handle model;
  gave(warpsched_model_new("fpga", "warp_policy=lrr", &model));
  uint64_t cycle = 0;
  auto input = [&](int kind, std::initializer_list<std::pair<int, uint64_t>> fields) {
    warpsched_event event{};
    event.cycle = cycle;
    event.kind = kind;
    for (auto field : fields) warpsched_set(&event, field.first, field.second);
    gave(warpsched_model_input(model, &event));
  };
  input(WARPSCHED_EVENT_LAUNCH,
        {{WARPSCHED_FIELD_KERNEL, 0}, {WARPSCHED_FIELD_BLOCKS, 40}, {WARPSCHED_FIELD_THREADS, 128}});

  Warp warps[kSms][kWarpSlots];
  int issued = 0;
  for (bool finished = false; !finished; cycle++) {
    for (warpsched_event decision; gave(warpsched_model_step(model, cycle, &decision));) {
      uint64_t sm = decision.value[WARPSCHED_FIELD_SM], slot = decision.value[WARPSCHED_FIELD_WARP];
      Warp &warp = warps[sm][slot];
      if (decision.kind == WARPSCHED_EVENT_START) warp = {kInstructions, cycle};
      if (decision.kind == WARPSCHED_EVENT_ISSUE) {
        issued++;
        // A ready mask counts from the next cycle.
        warp.ready_at = cycle + kLatency - 1;
        if (--warp.left == 0)
          input(WARPSCHED_EVENT_EXIT, {{WARPSCHED_FIELD_SM, sm}, {WARPSCHED_FIELD_WARP, slot}});
      }
      finished |= decision.kind == WARPSCHED_EVENT_FINISH;
    }
    for (uint64_t sm = 0; sm < kSms; sm++) {
      uint64_t ready = 0;
      for (int slot = 0; slot < kWarpSlots; slot++)
        ready |= uint64_t{warps[sm][slot].ready_at <= cycle} << slot;
      input(WARPSCHED_EVENT_READY, {{WARPSCHED_FIELD_SM, sm}, {WARPSCHED_FIELD_WARPS, ready}});
    }
  }
  std::printf("%d instructions in %llu cycles\n", issued, (unsigned long long)cycle);
  gave(warpsched_free(model));
}
