// Small functions, so that much of the time goes to prologues and epilogues.
#include "common.h"

#define FUNCTION __attribute__((noinline, disable_tail_calls)) long

FUNCTION leaf(volatile long *value) { return *value % 3 ? *value : -*value; }

FUNCTION inner(long count) {
  volatile long on_stack[count % 5 + 1];
  on_stack[0] = count;
  return leaf(on_stack) + leaf(on_stack);
}

FUNCTION outer(long count) {
  long sum = 0;
  for (long index = 0; index < count; index++)
    sum += inner(index);
  return sum;
}

int main(int count, char **arguments) {
  volatile long sum = 0;
  FOR_CPU_SECONDS(atof(arguments[1])) {
    for (int round = 0; round < 50000; round++)
      sum += outer(round % 4);
  }
  if (count > 2)
    *(volatile int *)8 = 0;
}
