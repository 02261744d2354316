// Memory holds only what the program stored. A secret lies wherever an unwinder might look.
#include "common.h"

static volatile long in_memory;

int main(void) {
  volatile long frames[64];
  for (int index = 0; index < 64; index++)
    frames[index] = 0x544552434553; // "SECRET"
  long in_register = 0;
  FOR_CPU_SECONDS(0.1) {
    for (int step = 0; step < 20000; step++)
      CHECK(in_memory++ == in_register++);
    // Code with no unwind table, whose frame pointer leads to the secret.
    __asm__ volatile("sub $128, %%rsp; push %%rbp; mov %0, %%rbp; call 1f; pop %%rbp; add $128, %%rsp\n"
                     ".pushsection .text.bare, \"ax\"\n"
                     "1: mov $50000, %%ecx; 2: dec %%ecx; jnz 2b; ret\n"
                     ".popsection"
                     :
                     : "a"(frames)
                     : "rcx", "memory");
  }
}
