// Loads each plugin named, runs it, unloads it, and prints where it was.
// "deep" opens the later ones with RTLD_DEEPBIND, and "remove" deletes them after use.
#include <dlfcn.h>
#include <unistd.h>

#include "workload.h"

void *host_block;

MALLOC_SITE(for_plugin)

int main(int count, char **arguments)
{
    int flags = RTLD_LAZY | RTLD_LOCAL;
    for (int i = 1; i < count; i++) {
        if (strcmp(arguments[i], "deep") == 0) {
            flags |= RTLD_DEEPBIND;
            continue;
        }
        host_block = for_plugin(5001);
        void *plugin = dlopen(arguments[i], flags);
        CHECK(plugin);
        void (*run)(void *) = dlsym(plugin, "plugin_run");
        CHECK(run);
        run(for_plugin(5002));
        printf("%p\n", run);
        dlclose(plugin);
    }
    return 0;
}
