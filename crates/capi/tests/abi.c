// The C ABI, from C and through the shared library.

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <warpsched.h>

#define CHECK(holds)                                                              \
  if (!(holds)) {                                                                 \
    printf("line %d: %s\nlast error: %s\n", __LINE__, #holds, warpsched_error()); \
    exit(1);                                                                      \
  }
#define OK(call) CHECK((call) == WARPSCHED_OK)
#define FAILS(call, status, words) CHECK((call) == WARPSCHED_##status && strstr(warpsched_error(), words))

// The event in a line of JSON that has ' for ".
static warpsched_event parsed(const char *line) {
  char json[200], *quote;
  warpsched_event event;
  strcpy(json, line);
  while ((quote = strchr(json, '\''))) *quote = '"';
  OK(warpsched_event_from_json(json, &event));
  return event;
}

static int32_t push(warpsched_handle check, const char *line) {
  warpsched_event event = parsed(line);
  return warpsched_checker_push(check, &event);
}

static warpsched_handle checker(const char *settings, const char *level) {
  warpsched_handle check;
  OK(warpsched_checker_new("fpga", settings, level, &check));
  return check;
}

#define LAUNCH "{'cycle':0,'event':'launch','kernel':7,'blocks':5,'threads':64,'shared':512,'priority':-2}"

static void bad_handles_and_arguments(void) {
  warpsched_handle stale = checker(NULL, "legal"), check, model, none = 1;
  OK(warpsched_free(stale));
  check = checker("", "legal");
  OK(warpsched_model_new("fpga", "", &model));
  FAILS(warpsched_checker_advance(0, 1), BAD_HANDLE, "null");
  FAILS(warpsched_checker_advance(stale, 1), BAD_HANDLE, "freed");
  FAILS(warpsched_free(stale), BAD_HANDLE, "freed");
  FAILS(warpsched_checker_advance(model, 1), BAD_HANDLE, "another kind");
  FAILS(warpsched_checker_push(check, NULL), BAD_INPUT, "null");
  FAILS(warpsched_checker_report(check, NULL), BAD_INPUT, "null");
  FAILS(warpsched_checker_new("fgpa", "", "legal", &none), BAD_INPUT, "`fpga`");
  CHECK(none == 0);
  FAILS(warpsched_checker_new("fpga", "", "legl", &none), BAD_INPUT, "`legal`");
  FAILS(warpsched_checker_new(NULL, "", "legal", &none), BAD_INPUT, "no device");
  FAILS(warpsched_checker_new("\xff", "", "legal", &none), BAD_INPUT, "utf-8");
  FAILS(warpsched_model_new("fpga", "sms=2; smms=1", &none), BAD_INPUT, "smms");
  OK(warpsched_free(check));
  OK(warpsched_free(model));
}

static void verdicts(void) {
  warpsched_handle broken = checker("", "legal"), silent = checker("check.deadlines.place=50", "legal");
  warpsched_handle gap = checker("", "legal"), malformed = checker("", "legal");
  warpsched_event event = {0, 0, 0, {0}};
  const char *text;
  uint64_t cycle;
  OK(push(broken, LAUNCH));
  OK(push(silent, LAUNCH));
  OK(push(broken, "{'cycle':9,'event':'finish','kernel':7}"));
  CHECK(warpsched_checker_violation(broken, &text, &cycle) == WARPSCHED_NONE && !*text);
  FAILS(warpsched_checker_finish(broken), VIOLATION, "early-finish");
  OK(warpsched_checker_violation(broken, &text, &cycle));
  CHECK(!strcmp(text, "early-finish") && cycle == 9);
  OK(warpsched_checker_report_json(broken, &text));
  CHECK(strstr(text, "\"verdict\":\"fail\""));
  FAILS(warpsched_checker_advance(silent, 1000), VIOLATION, "place-deadline");

  OK(push(gap, "{'cycle':0,'event':'launch','kernel':0,'threads':1,'seq':0}"));
  OK(push(gap, "{'cycle':0,'event':'launch','kernel':1,'threads':1,'seq':2}"));
  FAILS(warpsched_checker_finish(gap), GAP, "trace-gap");

  FAILS(warpsched_checker_push(malformed, &event), BAD_INPUT, "no kind");
  event.kind = WARPSCHED_EVENT_ISSUE;
  FAILS(warpsched_checker_push(malformed, &event), BAD_INPUT, "needs the field");
  warpsched_set(&event, WARPSCHED_FIELD_SM, 1 << 16);
  FAILS(warpsched_checker_push(malformed, &event), BAD_INPUT, "`sm` cannot be 65536");
  event.shown = (uint64_t)1 << 63;
  FAILS(warpsched_checker_push(malformed, &event), BAD_INPUT, "no field 63");
  FAILS(warpsched_checker_finish(malformed), BAD_INPUT, "left out");
}

// Each warp exits as it starts.
static void *the_model_passes_its_own_check(void *unused) {
  warpsched_handle check = checker("", "exact"), model;
  warpsched_event event = parsed(LAUNCH);
  uint64_t cycle;
  const char *text;
  int starts = 0;
  OK(warpsched_model_new("fpga", "", &model));
  OK(warpsched_model_input(model, &event));
  FAILS(warpsched_model_input(model, &event), REFUSED, "duplicate-kernel");
  OK(warpsched_checker_push(check, &event));
  while (warpsched_model_next_cycle(model, &cycle) == WARPSCHED_OK) {
    while (warpsched_model_step(model, cycle, &event) == WARPSCHED_OK) {
      OK(warpsched_checker_push(check, &event));
      if (event.kind != WARPSCHED_EVENT_START) continue;
      starts++;
      FAILS(warpsched_model_input(model, &event), REFUSED, "not-an-input");
      event.kind = WARPSCHED_EVENT_EXIT;
      event.shown = 1 << WARPSCHED_FIELD_SM | 1 << WARPSCHED_FIELD_WARP;
      OK(warpsched_model_input(model, &event));
      OK(warpsched_checker_push(check, &event));
    }
  }
  CHECK(starts == 10);
  event = parsed(LAUNCH);
  FAILS(warpsched_model_input(model, &event), BAD_INPUT, "backwards");
  FAILS(warpsched_model_step(model, UINT64_MAX, &event), BAD_INPUT, "past the last");
  OK(warpsched_checker_finish(check));
  OK(warpsched_checker_report(check, &text));
  CHECK(strstr(text, "PASS") && strstr(text, "cycle-exact"));
  OK(warpsched_free(check));
  OK(warpsched_free(model));
  return unused;
}

static void threads_with_small_stacks(void) {
  pthread_t threads[4];
  pthread_attr_t small;
  pthread_attr_init(&small);
  pthread_attr_setstacksize(&small, 1 << 20);
  for (int i = 0; i < 4; i++) CHECK(!pthread_create(&threads[i], &small, the_model_passes_its_own_check, NULL));
  for (int i = 0; i < 4; i++) CHECK(!pthread_join(threads[i], NULL));
}

static void admission(void) {
  warpsched_handle memory;
  uint64_t a, b, client, bytes, when;
  uint32_t device;
  OK(warpsched_admission_new("1000, 1KiB", "fifo", -1, &memory));
  OK(warpsched_admission_connect(memory, 0, &a));
  OK(warpsched_admission_connect(memory, 0, &b));
  FAILS(warpsched_admission_reserve(memory, 0, a, 1025, 0, -1), REFUSED, "never fit");
  OK(warpsched_admission_reserve(memory, 0, a, 700, 0, -1));
  OK(warpsched_admission_reserve(memory, 0, b, 700, 2, 30));
  OK(warpsched_admission_poll(memory, 0, &client, &device, &bytes));
  CHECK(client == a && device == 1 && bytes == 700);
  CHECK(warpsched_admission_poll(memory, 0, &client, &device, &bytes) == WARPSCHED_NONE);
  OK(warpsched_admission_next_deadline(memory, &when));
  OK(warpsched_admission_poll(memory, when, &client, &device, &bytes));
  CHECK(when == 30 && client == b && bytes == 0);
  CHECK(warpsched_admission_cancel(memory, b) == WARPSCHED_NONE);
  OK(warpsched_admission_release(memory, a, 1, 200));
  OK(warpsched_admission_available(memory, 1, &bytes));
  CHECK(bytes == 524);
  OK(warpsched_admission_disconnect(memory, a));
  FAILS(warpsched_admission_disconnect(memory, a), REFUSED, "not connected");
}

static void stimulus(void) {
  warpsched_handle launches;
  warpsched_launch launch;
  OK(warpsched_stimulus_new("fpga", "", 1, 3, 1, 16, &launches));
  for (uint32_t i = 0; i < 100; i++) {
    OK(warpsched_stimulus_next(launches, &launch));
    CHECK(launch.kernel == i % 3 && launch.blocks == 1 && launch.warps == (launch.threads + 31) / 32);
  }
}

static void questions(void) {
  const char *json;
  OK(warpsched_ask("occupancy", "{\"device\":\"a100\",\"threads\":256,\"registers\":40}", &json));
  CHECK(strstr(json, "\"blocks_per_sm\":6,"));
  OK(warpsched_ask("plan", "{\"a\":\"tensor\",\"b\":\"compute\",\"fit_only\":true}", &json));
  CHECK(strstr(json, "\"fits_as_is\""));
  FAILS(warpsched_ask("run", "{\"worklod\":\"demo\"}", &json), BAD_INPUT, "`workload`");
  FAILS(warpsched_ask("ocupancy", "{}", &json), BAD_INPUT, "`occupancy`");
}

int main(void) {
  CHECK(warpsched_abi_version() == WARPSCHED_ABI_VERSION);
  bad_handles_and_arguments();
  verdicts();
  threads_with_small_stacks();
  admission();
  stimulus();
  questions();
  puts("all passed");
  return 0;
}
