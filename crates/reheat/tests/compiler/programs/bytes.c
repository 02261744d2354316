// Checks copies and comparisons of every small size against loops, up to the end of a mapping.
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

#define APART __attribute__((noinline))
typedef unsigned char byte;

APART void copy(byte *to, const byte *from, size_t size) { memcpy(to, from, size); }
APART void move(byte *to, const byte *from, size_t size) { memmove(to, from, size); }
APART int order(const byte *a, const byte *b, size_t size) { return memcmp(a, b, size); }
APART int equal(const byte *a, const byte *b, size_t size) { return memcmp(a, b, size) == 0; }
APART void seldom(byte *to, const byte *from, size_t size) { memcpy(to, from, size); }

enum { PAGE = 4096, MOST = 40 };

static void fill(volatile byte *page) {
  for (int at = 0; at < PAGE; at++)
    page[at] = at * 37 + 11;
}

static int moves_rightly(byte *page, int to, int from, int size, int overlaps) {
  static volatile byte before[PAGE];
  fill(page), fill(before);
  (overlaps ? move : copy)(page + to, page + from, size);
  for (int at = 0; at < PAGE; at++)
    if (page[at] != before[at >= to && at < to + size ? at - to + from : at])
      return 0;
  return 1;
}

static int compares_rightly(byte *a, byte *b, int size) {
  for (int first = 0; first <= size; first++)
    for (int flip = 1; flip < 256; flip += 63) {
      for (int at = 0; at < size; at++)
        b[at] = at < first ? a[at] : at == first ? a[at] ^ flip : at * flip;
      int expected = first < size ? a[first] - b[first] : 0, found = order(a, b, size);
      if ((found < 0) != (expected < 0) || (found > 0) != (expected > 0) ||
          equal(b, a, size) != (expected == 0))
        return 0;
      // The library promises only the sign, and near the end of a page it gives no more.
      if (size >= 4 && size <= 16 && found != expected)
        return 0;
    }
  return 1;
}

int main(void) {
  byte *guard = mmap(0, 3 * PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  byte *page = guard + PAGE;
  mprotect(page, PAGE, PROT_READ | PROT_WRITE);
  int wrong = 0;
  for (int size = 0; size <= MOST; size++) {
    int last = PAGE - size;
    wrong += !moves_rightly(page, 0, last, size, 0) + !moves_rightly(page, last, 0, size, 0);
    for (int shift = 0; shift <= size; shift++)
      wrong += !moves_rightly(page, shift, 0, size, 1) + !moves_rightly(page, 0, shift, size, 1);
    wrong += !compares_rightly(page, page + last, size);
    wrong += !compares_rightly(page + last, page, size);
  }
  printf("%d wrong\n", wrong);
}
