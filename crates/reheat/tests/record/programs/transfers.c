// Blocking calls that move all their bytes, unless a stop cuts them short.
#include "common.h"
#include <fcntl.h>
#include <sys/random.h>
#include <sys/socket.h>
#include <sys/uio.h>

enum { SIZE = 3000001, ROUNDS = 12 };
static char sent[SIZE], received[SIZE];

int main(void) {
  int pipe_ends[2], sockets[2], zero = open("/dev/zero", O_RDONLY);
  CHECK(pipe(pipe_ends) == 0 && socketpair(AF_UNIX, SOCK_STREAM, 0, sockets) == 0);
  for (int round = 0; round < 4; round++) {
    CHECK(getrandom(sent, SIZE, 0) == SIZE);
    CHECK(read(zero, received, SIZE) == SIZE);
  }

  if (fork() == 0) {
    close(pipe_ends[1]);
    close(sockets[1]);
    FILE *from_pipe = fdopen(pipe_ends[0], "r");
    for (int round = 0; round < 2 * ROUNDS; round++) {
      CHECK(fread(received, 1, SIZE, from_pipe) == SIZE && !memcmp(sent, received, SIZE));
      CHECK(recv(sockets[0], received, SIZE, MSG_WAITALL) == SIZE && !memcmp(sent, received, SIZE));
    }
    return 0;
  }

  close(pipe_ends[0]);
  close(sockets[0]);
  struct iovec parts[] = {{sent, 1000000}, {sent, 0}, {sent + 1000000, SIZE - 1000000}};
  struct msghdr message = {.msg_iov = parts, .msg_iovlen = 3};
  for (int round = 0; round < ROUNDS; round++) {
    CHECK(write(pipe_ends[1], sent, SIZE) == SIZE);
    CHECK(send(sockets[1], sent, SIZE, 0) == SIZE);
    CHECK(writev(pipe_ends[1], parts, 3) == SIZE);
    CHECK(sendmsg(sockets[1], &message, 0) == SIZE);
    work(1000000);
  }
  int status;
  CHECK(wait(&status) > 0 && status == 0);
}
