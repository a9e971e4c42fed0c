// Every form of new and delete. Built as a library too, for a C program to load.
#include <cstdint>
#include <new>

#include "workload.h"

static constexpr std::align_val_t wide{64};

extern "C" SITE void leaked()
{
    keep(operator new(1001));
    keep(operator new[](1002));
    keep(operator new(1003, std::nothrow));
    keep(operator new[](1004, std::nothrow));
    keep(operator new(1005, wide));
    keep(operator new[](1006, wide));
    keep(operator new(1007, wide, std::nothrow));
    keep(operator new[](1008, wide, std::nothrow));
    keep(operator new(0));
}

extern "C" SITE void released()
{
    operator delete(keep(operator new(2001)));
    operator delete[](keep(operator new[](2002)));
    operator delete(keep(operator new(2003)), 2003);
    operator delete[](keep(operator new[](2004)), 2004);
    operator delete(keep(operator new(2005)), std::nothrow);
    operator delete[](keep(operator new[](2006)), std::nothrow);
    operator delete(keep(operator new(2007, wide)), wide);
    operator delete[](keep(operator new[](2008, wide)), wide);
    operator delete(keep(operator new(2009, wide)), 2009, wide);
    operator delete[](keep(operator new[](2010, wide)), 2010, wide);
    operator delete(keep(operator new(2011, wide)), wide, std::nothrow);
    operator delete[](keep(operator new[](2012, wide)), wide, std::nothrow);
}

static bool throws()
{
    try {
        keep(operator new(opaque(SIZE_MAX / 2)));
    } catch (const std::bad_alloc &) {
        return !keep(operator new(opaque(SIZE_MAX / 2), std::nothrow));
    }
    return false;
}

extern "C" void plugin_run(void *)
{
    // mimalloc aborts instead.
    CHECK(getenv("OTHER_ALLOCATOR") || throws());
    leaked();
    released();
}

int main(int count, char **arguments)
{
    plugin_run(nullptr);
    for (long i = 1; i < NUMBER(1); i++)
        released();
    return 0;
}
