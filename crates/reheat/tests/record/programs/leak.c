// LeakSanitizer traces its own process for each check, which fails if somebody else does.
#include "common.h"
#include <sanitizer/lsan_interface.h>

int main(void) {
  for (int round = 0; round < 20; round++) {
    work(1000000);
    CHECK(__lsan_do_recoverable_leak_check() == 0);
  }
  for (int round = 0; round < 10; round++)
    *(volatile char *)malloc(77) = 0;
}
