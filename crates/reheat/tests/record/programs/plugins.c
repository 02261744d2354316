// With NAME defined, a library. Without, a program that loads libraries in turn, at one address.
#include "common.h"
#include <dlfcn.h>

#ifdef NAME
void NAME(void) {
  FOR_CPU_SECONDS(0.05) { work(STEPS); }
}
#else
int main(int count, char **arguments) {
  for (int index = 1; index < count; index += 2) {
    void *library = dlopen(arguments[index], RTLD_NOW);
    CHECK(library);
    ((void (*)(void))dlsym(library, arguments[index + 1]))();
    dlclose(library);
  }
}
#endif
