// Compiled twice into one program, as two files that each have a static `helper`.
#include "workload.h"

#ifdef SECOND
#line 1 "second.c"
#endif
MALLOC_SITE(helper)

void second(void);

#ifdef SECOND
SITE void second(void)
{
    helper(9002);
}
#else
// In the dynamic symbol table when exported, and no name for any code.
int exported_variable = 1;

int main(void)
{
    helper(9001);
    second();
    return 0;
}
#endif
