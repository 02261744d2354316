/* sqlite SCRIPT [SCALE]: runs a script SCALE times, each on a new database, and prints a digest of
 * all the rows.
 *
 * In the script, pick(N) is a repeatable random number below N and word() a random word. A
 * statement after the line "-- repeat N" is prepared and run N times, as an application would. */

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#include "sqlite3.h"

static uint64_t seed = 1, digest, rows;

static uint32_t random_below(uint32_t limit) {
  seed = seed * 6364136223846793005u + 1442695040888963407u;
  return (uint32_t)(seed >> 33) % limit;
}

static void pick(sqlite3_context *context, int count, sqlite3_value **values) {
  sqlite3_result_int(context, random_below(sqlite3_value_int(values[0])));
}

static void word(sqlite3_context *context, int count, sqlite3_value **values) {
  char text[12];
  int length = 2 * (2 + random_below(4));
  for (int i = 0; i < length; i += 2) {
    text[i] = "bcdfglmnprstv"[random_below(13)];
    text[i + 1] = "aeiou"[random_below(5)];
  }
  sqlite3_result_text(context, text, length, SQLITE_TRANSIENT);
}

static void check(sqlite3 *db, int status, const char *sql) {
  if (status != SQLITE_OK) {
    fprintf(stderr, "%s in: %.200s\n", sqlite3_errmsg(db), sql);
    exit(1);
  }
}

/* Runs the first statement of sql, and returns the rest. */
static const char *run_statement(sqlite3 *db, const char *sql) {
  sqlite3_stmt *statement;
  const char *rest;
  check(db, sqlite3_prepare_v2(db, sql, -1, &statement, &rest), sql);
  for (; statement && sqlite3_step(statement) == SQLITE_ROW; rows++)
    for (int column = 0; column < sqlite3_column_count(statement); column++)
      for (const unsigned char *c = sqlite3_column_text(statement, column); c && *c; c++)
        digest = digest * 31 + *c;
  check(db, sqlite3_finalize(statement), sql);
  return rest;
}

static void run_script(const char *sql) {
  sqlite3 *db;
  int status = sqlite3_open(":memory:", &db);
  check(db, status, "");
  sqlite3_create_function(db, "pick", 1, SQLITE_UTF8, NULL, pick, NULL, NULL);
  sqlite3_create_function(db, "word", 0, SQLITE_UTF8, NULL, word, NULL, NULL);
  while (*sql) {
    int repeats = 1;
    sscanf(sql, " -- repeat %d", &repeats);
    while (--repeats > 0)
      run_statement(db, sql);
    sql = run_statement(db, sql);
  }
  sqlite3_close(db);
}

int main(int argc, char **argv) {
  FILE *file = argc > 1 ? fopen(argv[1], "r") : NULL;
  char *script = NULL;
  size_t capacity = 0;
  if (!file || getdelim(&script, &capacity, '\0', file) < 0) {
    fputs("usage: sqlite SCRIPT [SCALE]\n", stderr);
    return 2;
  }
  for (int scale = argc > 2 ? atoi(argv[2]) : 20; scale > 0; scale--)
    run_script(script);
  printf("%llu rows, digest %016llx\n", (unsigned long long)rows, (unsigned long long)digest);
  return 0;
}
