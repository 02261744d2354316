// Each function is hot on its first two lines and cold on the third.
#include <stdio.h>
long plain(long x) {
  long y = x * 3;
  if (x > 5)
    y = printf("plain %ld\n", x);
  return y;
}
__attribute__((section("mine"))) long placed(long x) {
  long y = x * 3;
  if (x > 5)
    y = printf("placed %ld\n", x);
  return y;
}
__attribute__((optnone, noinline)) long untouched(long x) {
  long y = x * 3;
  if (x > 5)
    y = printf("untouched %ld\n", x);
  return y;
}
long jumper(long x) {
  long y = x * 3;
  asm goto("cmp $5, %0; jg %l1" : : "r"(x) : "cc" : rare); if (0) rare:
    y = printf("jumper %ld\n", x);
  return y;
}
int main(int count, char **arguments) {
  long (*volatile all[])(long) = {plain, placed, untouched, jumper};
  for (int i = 0; i < 4; ++i)
    printf("%ld %ld\n", all[i](1), all[i](9));
}
