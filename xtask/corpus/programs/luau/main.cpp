// luau SCRIPT [SCALE]: compiles a script over and over as an editor would, whole and cut short,
// and then runs it.

#include <cstdint>
#include <fstream>
#include <iostream>
#include <sstream>

#include "Luau/BytecodeBuilder.h"
#include "Luau/Compiler.h"
#include "Luau/ParseResult.h"
#include "lua.h"
#include "lualib.h"

// The size of the bytecode, or the line of the first error.
static size_t check(const std::string &source, int level) {
  Luau::CompileOptions options;
  options.optimizationLevel = level;
  options.typeInfoLevel = level / 2;
  try {
    Luau::BytecodeBuilder builder;
    Luau::compileOrThrow(builder, source, options);
    return builder.getBytecode().size();
  } catch (const Luau::ParseErrors &errors) {
    return errors.getErrors().front().getLocation().begin.line;
  }
}

static int load(lua_State *state, const std::string &source) {
  std::string bytecode = Luau::compile(source);
  return luau_load(state, "=script", bytecode.data(), bytecode.size(), 0);
}

static int loadFromScript(lua_State *state) {
  if (load(state, luaL_checkstring(state, 1)) != 0)
    lua_error(state);
  return 1;
}

int main(int argc, char **argv) {
  std::ifstream file(argc > 1 ? argv[1] : "");
  std::stringstream text;
  if (!(text << file.rdbuf())) {
    std::cerr << "usage: luau SCRIPT [SCALE]\n";
    return 2;
  }
  const std::string source = text.str();
  const int scale = argc > 2 ? std::stoi(argv[2]) : 20;

  uint64_t digest = 0;
  for (int i = 0; i < 60 * scale; i++) {
    digest = digest * 31 + check(source, i % 3);
    digest = digest * 31 + check(source.substr(0, size_t(i) * 7919 % source.size()), 1);
  }
  std::cout << "compiled " << digest << std::endl;

  lua_State *state = luaL_newstate();
  luaL_openlibs(state);
  lua_pushcfunction(state, loadFromScript, "load");
  lua_setglobal(state, "load");
  int status = load(state, source);
  if (status == 0) {
    lua_pushinteger(state, (scale + 4) / 5);
    status = lua_pcall(state, 1, 0, 0);
  }
  if (status != 0)
    std::cerr << lua_tostring(state, -1) << '\n';
  lua_close(state);
  return status != 0;
}
