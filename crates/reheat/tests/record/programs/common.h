// Each of these programs checks itself, and exits with 0 only if it saw nothing amiss.
#define _GNU_SOURCE
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define CHECK(condition)                                                                           \
  do {                                                                                             \
    if (!(condition)) {                                                                            \
      fprintf(stderr, "line %d: %s (%s)\n", __LINE__, #condition, strerror(errno));                \
      exit(99);                                                                                    \
    }                                                                                              \
  } while (0)

static inline __attribute__((always_inline)) void work(long steps) {
  for (volatile long step = 0; step < steps; step++) {
  }
}

static inline double cpu_seconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
  return now.tv_sec + now.tv_nsec / 1e9;
}

#define FOR_CPU_SECONDS(seconds) for (double end = cpu_seconds() + (seconds); cpu_seconds() < end;)
