// Inlining, indirect calls, a tail call, recursion, a callback from libc and a rare path.
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#define NOINLINE __attribute__((noinline))

unsigned other_file(unsigned);

static volatile unsigned sink;

static unsigned mix(unsigned x) { return x & 1 ? x * 3 + sink : x >> 1; }

NOINLINE static unsigned twin(unsigned x) {
  for (int i = 0; i < 3; i++) sink = x = mix(x);
  return x;
}

NOINLINE unsigned leaf(unsigned x) {
  for (unsigned i = 0; i < (x & 15); i++) sink = mix(sink + i);
  return x + 1;
}

NOINLINE unsigned forward(unsigned x) {
  sink = x;
  return leaf(x ^ 5);
}

NOINLINE unsigned recurse(unsigned depth) {
  if (depth == 0) return twin(sink);
  sink = recurse(depth - 1);
  return sink;
}

static int order(const void *a, const void *b) { return *(const int *)a - *(const int *)b; }

NOINLINE unsigned step(unsigned x, int rare) {
  static unsigned (*const volatile table[])(unsigned) = {twin, other_file};
  if (rare) {
    sink = leaf(sink + 1) * 7;
    sink = leaf(sink + 2) * 9;
  }
  return forward(x) + table[x & 1](x) + recurse(x & 3);
}

// With the argument "rare" it takes the rare path, and with "fork" a child does the work.
int main(int argc, char **argv) {
  char mode = argc > 1 ? argv[1][0] : 0;
  if (mode == 'f' && fork() != 0) return wait(NULL) < 0;
  for (unsigned i = 0; i < 4000000; i++) {
    sink = step(i, mode == 'r');
    if (i % 64 == 0) {
      int numbers[] = {sink & 7, 3, 1, 2};
      qsort(numbers, 4, sizeof *numbers, order);
    }
  }
  return 0;
}
