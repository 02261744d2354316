// zstd FILE [SCALE]: compresses slices of a file at several levels, and expands them again.

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "zstd.h"

enum { SLICE = 96 << 10, MAX_INPUT = 16 << 20 };

// Slow levels are used less often, so that each family of match finders gets a like share of time.
static const int LEVELS[] = {1, 3, 1, 5, 3, 1, 7, 3, 1, 3, 9, 1, 3, 5, 1, 16};

static char input[MAX_INPUT], packed[ZSTD_COMPRESSBOUND(SLICE)], unpacked[SLICE];

int main(int argc, char **argv) {
  FILE *file = argc > 1 ? fopen(argv[1], "rb") : NULL;
  size_t size = file ? fread(input, 1, sizeof input, file) : 0;
  if (size <= SLICE) {
    fputs("usage: zstd FILE [SCALE], with a file of 100 KB or more\n", stderr);
    return 2;
  }
  int scale = argc > 2 ? atoi(argv[2]) : 20;

  ZSTD_CCtx *compressor = ZSTD_createCCtx();
  ZSTD_DCtx *expander = ZSTD_createDCtx();
  size_t total = 0;
  for (size_t step = 0; step < 32 * (size_t)scale; step++) {
    const char *slice = input + step * 1000003 % (size - SLICE);
    int level = LEVELS[step % (sizeof LEVELS / sizeof *LEVELS)];
    size_t length = ZSTD_compressCCtx(compressor, packed, sizeof packed, slice, SLICE, level);
    for (int reader = 0; reader < 4; reader++)
      if (ZSTD_decompressDCtx(expander, unpacked, SLICE, packed, length) != SLICE)
        return 1;
    if (memcmp(slice, unpacked, SLICE) != 0)
      return 1;
    total += length;
  }
  printf("%zu bytes\n", total);
}
