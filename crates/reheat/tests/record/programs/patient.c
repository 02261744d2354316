// Says "ready", works until its input ends, and then says how many of each signal it got.
#include "common.h"
#include <poll.h>
#include <sys/prctl.h>

static volatile int seen[32];

static void take(int signal) { seen[signal]++; }

int main(int count, char **arguments) {
  prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
  prctl(PR_SET_DUMPABLE, count == 1);
  signal(SIGINT, take);
  signal(SIGTERM, take);
  signal(SIGUSR1, take);
  FOR_CPU_SECONDS(0.03) { work(100000); }
  puts("ready");
  fflush(stdout);
  while (poll(&(struct pollfd){0, POLLIN}, 1, 0) <= 0)
    work(1000000);
  printf("int %d, term %d, usr1 %d, terminal %d\n", seen[SIGINT], seen[SIGTERM], seen[SIGUSR1],
         tcgetpgrp(0) == getpgrp());
  return 7;
}
