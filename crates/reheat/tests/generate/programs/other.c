// Needs no libc, and has a static function of the same name as one in main.c.
static volatile unsigned state;

__attribute__((noinline)) static unsigned twin(unsigned x) {
  if (x % 3 == 0) state = x;
  if (x % 5 == 0) state = state + x;
  return state;
}

static unsigned (*volatile chosen)(unsigned) = twin;

static unsigned scale(unsigned x) { return x > 9 ? chosen(x) : x; }

unsigned other_file(unsigned x) {
  for (unsigned i = 0; i < (x & 7); i++) state = scale(x + i) + twin(i);
  return twin(x + state);
}
