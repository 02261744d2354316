// Hundreds of idle threads, which must never be woken, beside busy ones.
#include "common.h"
#include <sys/resource.h>

enum { IDLE = 300, BUSY = 3 };
static int release[2];

static void *idle(void *unused) {
  struct rusage before, after;
  char byte;
  pthread_setname_np(pthread_self(), "idle");
  getrusage(RUSAGE_THREAD, &before);
  CHECK(read(release[0], &byte, 1) == 0);
  getrusage(RUSAGE_THREAD, &after);
  // It may be caught on its way to sleep, or on its way back.
  CHECK(after.ru_nvcsw - before.ru_nvcsw <= 6);
  return NULL;
}

static void *busy(void *name) {
  pthread_setname_np(pthread_self(), name);
  FOR_CPU_SECONDS(0.25) { work(100000); }
  return NULL;
}

int main(void) {
  pthread_t idlers[IDLE], workers[BUSY];
  char *names[BUSY] = {"first", "second", "third"};
  CHECK(pipe(release) == 0);
  for (int index = 0; index < IDLE; index++)
    CHECK(pthread_create(&idlers[index], NULL, idle, NULL) == 0);
  for (int index = 0; index < BUSY; index++)
    CHECK(pthread_create(&workers[index], NULL, busy, names[index]) == 0);
  for (int index = 0; index < BUSY; index++)
    pthread_join(workers[index], NULL);
  close(release[1]);
  // The process outlives its main thread.
  pthread_exit(NULL);
}
