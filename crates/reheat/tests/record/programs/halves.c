// Two functions that run equally often, and briefly, between system calls.
#include "common.h"
#include <sys/random.h>

__attribute__((noinline)) void after_call(void) { work(800); }
__attribute__((noinline)) void before_call(void) { work(800); }

int main(void) {
  FOR_CPU_SECONDS(0.4) {
    for (int round = 0; round < 1000; round++) {
      char bytes[2048];
      before_call();
      getrandom(bytes, sizeof bytes, 0);
      after_call();
    }
  }
}
