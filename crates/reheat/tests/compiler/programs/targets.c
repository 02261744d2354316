// The profile claims that `through` calls each of these, and none of them can take that call.
#include <stdio.h>
double other_signature(double a, double b, double c) {
  return a * b + c;
}
__attribute__((target("avx512f"))) long wider(long x) {
  return x + 1;
}
typedef long long Vector __attribute__((vector_size(64)));
__attribute__((target("avx512f"), always_inline)) long wider_always(long x) {
  return __builtin_ia32_permvardi512((Vector){x}, (Vector){x, 1})[1];
}
long actual(long x) {
  return x + 2;
}
__attribute__((noinline)) long through(long (*volatile target)(long), long x) {
  return target(x) + 1;
}
int main(void) {
  printf("%ld\n", through(actual, 1));
}
