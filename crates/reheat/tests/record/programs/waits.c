// Calls that fail with EINTR after a mere stop, or after an ignored signal to a traced thread.
#include "common.h"
#include <sys/epoll.h>
#include <sys/prctl.h>
#include <sys/socket.h>

int main(void) {
  pid_t self = getpid(), sender = fork();
  prctl(sender ? PR_SET_TIMERSLACK : PR_SET_PDEATHSIG, sender ? 1 : SIGKILL);
  while (!sender) {
    kill(self, SIGURG);
    usleep(100);
  }

  int poller = epoll_create1(0), sockets[2];
  CHECK(socketpair(AF_UNIX, SOCK_STREAM, 0, sockets) == 0);
  struct timeval tick = {0, 1000};
  setsockopt(sockets[0], SOL_SOCKET, SO_RCVTIMEO, &tick, sizeof tick);
  sigset_t never;
  sigemptyset(&never);
  sigaddset(&never, SIGUSR1);
  struct timespec moment = {0, 20000};
  struct epoll_event event;

  for (int round = 0; round < 6000; round++) {
    work(20000);
    CHECK(sigtimedwait(&never, NULL, &moment) == -1 && errno == EAGAIN);
    work(20000);
    if (round % 16 == 0)
      CHECK(epoll_wait(poller, &event, 1, 1) == 0);
    if (round % 128 == 1)
      CHECK(recv(sockets[0], &event, 1, 0) == -1 && errno == EAGAIN);
  }
}
