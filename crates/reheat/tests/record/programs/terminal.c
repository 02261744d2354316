// Runs a command as a shell's foreground job, and types Ctrl-Z, `fg`, Ctrl-C and a line.
#include "common.h"
#include <fcntl.h>
#include <pty.h>

static void shell(int keyboard, int terminal, char **command) {
  int output[2], status;
  CHECK(pipe(output) == 0);
  signal(SIGTTOU, SIG_IGN);
  pid_t job = fork();
  if (job == 0) {
    setpgid(0, 0);
    tcsetpgrp(terminal, getpid());
    signal(SIGTTOU, SIG_DFL);
    signal(SIGINT, SIG_DFL);
    dup2(terminal, 0);
    dup2(output[1], 1);
    execv(command[0], command);
  }
  close(output[1]);
  char line[100];
  FILE *screen = fdopen(output[0], "r");
  CHECK(fgets(line, sizeof line, screen));

  for (int round = 0; round < 3; round++) {
    CHECK(write(keyboard, "\x1a", 1) == 1);
    CHECK(waitpid(job, &status, WUNTRACED) == job && WIFSTOPPED(status));
    CHECK(WSTOPSIG(status) == SIGTSTP);
    kill(-job, SIGCONT);
    usleep(30000);
  }
  CHECK(write(keyboard, "\x03", 1) == 1);
  usleep(200000);
  CHECK(write(keyboard, "\n", 1) == 1);
  CHECK(fgets(line, sizeof line, screen) && waitpid(job, &status, WUNTRACED) == job);
  printf("%sexit %d\n", line, WEXITSTATUS(status));
}

int main(int count, char **arguments) {
  int keyboard, terminal;
  CHECK(openpty(&keyboard, &terminal, NULL, NULL, NULL) == 0);
  CHECK(setsid() > 0 && ioctl(terminal, TIOCSCTTY, 0) == 0);
  signal(SIGHUP, SIG_IGN);
  shell(keyboard, terminal, arguments + 1);
}
