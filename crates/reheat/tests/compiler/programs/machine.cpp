// A small stack machine with virtual calls, a jump table, recursion and exceptions.
#include <stdio.h>
#include <stdlib.h>

struct Fault {
  long value;
};

struct Guard {
  long &unwound;
  ~Guard() { ++unwound; }
};

struct Node {
  virtual long value(long x) const = 0;
};

struct Constant : Node {
  long constant;
  Constant(long constant) : constant(constant) {}
  long value(long) const override { return constant; }
};

struct Variable : Node {
  long value(long x) const override { return x & 0xffff; }
};

struct Operation : Node {
  int code;
  const Node *left, *right;
  Operation(int code, const Node *left, const Node *right) : code(code), left(left), right(right) {}
  long value(long x) const override {
    long a = left->value(x);
    long b = right->value(x + 1);
    switch (code) {
    case 0:
      return (a + b) & 0xffffff;
    case 1:
      return a ^ b;
    case 2:
      return a * b & 0xffffff;
    case 3:
      return a / (b | 1);
    case 4:
      printf("traced %ld\n", a);
      return a;
    case 5:
      return a % 1000 + printf("traced %ld\n", b);
    default:
      return b;
    }
  }
};

static const Node *build(unsigned &seed, int depth) {
  seed = seed * 1103515245 + 12345;
  unsigned choice = seed >> 16;
  if (depth == 0)
    return choice % 3 ? static_cast<Node *>(new Variable) : new Constant(choice);
  const Node *left = build(seed, depth - 1);
  return new Operation(choice % 4, left, build(seed, depth - 1));
}

extern "C" __attribute__((noinline)) void fail(long value) {
  throw Fault{value};
}

extern "C" __attribute__((noinline)) long step(const Node *tree, long x, long bad, long &unwound) {
  Guard guard{unwound};
  long result = tree->value(x);
  if (x == bad) {
    printf("step %ld went wrong\n", x);
    fail(result);
    printf("and went on\n");
  }
  return result;
}

// With an argument it takes the paths that training never sees.
int main(int count, char **arguments) {
  unsigned seed = 7;
  const Node *tree = build(seed, 5);
  long bad = count > 1 ? atol(arguments[1]) : -1, steps = count > 1 ? 1000 : 600000;
  long sum = 0, unwound = 0;
  for (long x = 0; x < steps; ++x) {
    try {
      sum += step(tree, x, bad, unwound);
    } catch (Fault fault) {
      printf("caught %ld after %ld destructors\n", fault.value, unwound);
      sum += Operation(4, tree, tree).value(x) + Operation(5, tree, tree).value(x);
    }
  }
  printf("%ld %ld\n", sum, unwound);
}
