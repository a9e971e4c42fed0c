// Allocates 100 bytes at the end of each route in its arguments, by recursing left or right.
#include "workload.h"

SITE static void *follow(const char *route)
{
    if (*route == 'l')
        return keep(follow(route + 1)); // left
    if (*route == 'r')
        return keep(follow(keep((char *)route) + 1)); // right
    return keep(malloc(100));                         // end
}

int main(int count, char **arguments)
{
    for (int i = 1; i < count; i++)
        follow(arguments[i]);
    return 0;
}
