// CPU time of the model and the checker, on a run and on one ten times as long, as rows for
// checks/interfaces.py.

#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <warpsched.h>

static warpsched_handle model, check;
static long events;

static void must(int32_t status) {
  if (status == WARPSCHED_OK) return;
  fprintf(stderr, "%s\n", warpsched_error());
  exit(1);
}

static void seen(const warpsched_event *event) {
  events++;
  if (check) must(warpsched_checker_push(check, event));
}

static void input(const warpsched_event *event) {
  must(warpsched_model_input(model, event));
  seen(event);
}

// Every warp is always ready, and exits at its 20th issue. Returns seconds.
static double run(int blocks, const char *level) {
  int issues[4][16] = {{0}};
  warpsched_event event = {.kind = WARPSCHED_EVENT_LAUNCH};
  must(warpsched_model_new("fpga", "", &model));
  check = events = 0;
  if (level) must(warpsched_checker_new("fpga", "", level, &check));
  clock_t start = clock();
  warpsched_set(&event, WARPSCHED_FIELD_KERNEL, 0);
  warpsched_set(&event, WARPSCHED_FIELD_BLOCKS, blocks);
  warpsched_set(&event, WARPSCHED_FIELD_THREADS, 128);
  input(&event);
  for (int sm = 0; sm < 4; sm++) {
    event = (warpsched_event){.kind = WARPSCHED_EVENT_READY};
    warpsched_set(&event, WARPSCHED_FIELD_SM, sm);
    warpsched_set(&event, WARPSCHED_FIELD_WARPS, 0xffff);
    input(&event);
  }
  while (warpsched_model_step(model, 1 << 30, &event) == WARPSCHED_OK) {
    seen(&event);
    int *count = &issues[event.value[WARPSCHED_FIELD_SM]][event.value[WARPSCHED_FIELD_WARP]];
    if (event.kind == WARPSCHED_EVENT_ISSUE && ++*count % 20 == 0) {
      event.kind = WARPSCHED_EVENT_EXIT;
      input(&event);
    }
  }
  if (check) must(warpsched_checker_finish(check));
  double seconds = (double)(clock() - start) / CLOCKS_PER_SEC;
  warpsched_free(model);
  warpsched_free(check);
  return seconds;
}

int main(void) {
  for (int blocks = 2000; blocks <= 20000; blocks *= 10) {
    double alone = run(blocks, NULL), checked = run(blocks, "legal");
    printf("C, model\tevents\t%ld\t%f\n", events, alone);
    printf("C, model and `legal` check\tevents\t%ld\t%f\n", events, checked);
  }
}
