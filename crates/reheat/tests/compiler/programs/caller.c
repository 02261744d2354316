#include <stdio.h>
long twice(long x);
extern long (*volatile chosen)(long);

int main(void) {
  long sum = 0;
  for (long x = 0; x < 1000; ++x)
    sum += twice(x);
  for (long x = 0; x < 1000; ++x)
    sum += chosen(x);
  printf("%ld\n", sum);
}
