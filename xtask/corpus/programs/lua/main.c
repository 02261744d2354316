/* lua SCRIPT [SCALE]: runs a script, which gets the scale as its argument. */

#include <stdio.h>
#include <stdlib.h>

#include "lauxlib.h"
#include "lualib.h"

int main(int argc, char **argv) {
  if (argc < 2) {
    fputs("usage: lua SCRIPT [SCALE]\n", stderr);
    return 2;
  }
  lua_State *state = luaL_newstate();
  luaL_openlibs(state);
  int status = luaL_loadfile(state, argv[1]);
  if (status == LUA_OK) {
    lua_pushinteger(state, argc > 2 ? atoi(argv[2]) : 20);
    status = lua_pcall(state, 1, 0, 0);
  }
  if (status != LUA_OK)
    fprintf(stderr, "%s\n", lua_tostring(state, -1));
  lua_close(state);
  return status != LUA_OK;
}
