// Every signal arrives once, in order, and with its sender and value.
#include "common.h"
#include <sys/epoll.h>

enum { COUNT = 5000 };
static volatile int next;
static pid_t sender;

static void take(int signal, siginfo_t *info, void *context) {
  CHECK(signal == SIGRTMIN && info->si_value.sival_int == next && info->si_pid == sender);
  next++;
}

static void ring(int signal) {}

int main(void) {
  struct sigaction action = {.sa_sigaction = take, .sa_flags = SA_SIGINFO};
  sigaction(SIGRTMIN, &action, NULL);
  sigaction(SIGTRAP, &action, NULL);
  sigaction(SIGCONT, &action, NULL);
  sigset_t all, none;
  sigfillset(&all);
  sigprocmask(SIG_SETMASK, &all, &none);
  pid_t self = getpid();
  if ((sender = fork()) == 0) {
    for (int value = 0; value < COUNT; value++) {
      while (sigqueue(self, SIGRTMIN, (union sigval){value}) != 0)
        CHECK(errno == EAGAIN);
      usleep(10);
    }
    return 0;
  }
  sigprocmask(SIG_SETMASK, &none, NULL);
  while (waitpid(sender, NULL, WNOHANG) == 0)
    work(100000);
  CHECK(next == COUNT);

  // A handler must still interrupt a wait.
  signal(SIGALRM, ring);
  int poller = epoll_create1(0);
  sigprocmask(SIG_SETMASK, &all, NULL);
  for (int round = 0; round < 1000; round++) {
    struct epoll_event event;
    ualarm(30, 0);
    CHECK(epoll_pwait(poller, &event, 1, 10000, &none) == -1 && errno == EINTR);
  }
}
