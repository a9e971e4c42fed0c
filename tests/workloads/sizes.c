#include "workload.h"

MALLOC_SITE(one_size)
MALLOC_SITE(three_sizes)

int main(void)
{
    static const size_t sizes[] = {30001, 30002, 70003};
    for (int i = 0; i < 500; i++)
        one_size(32768);
    for (int i = 0; i < 3000; i++)
        free(three_sizes(sizes[i % 3]));
    return 0;
}
