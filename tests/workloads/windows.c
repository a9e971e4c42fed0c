// Allocates known amounts over time: windows steady | many | deep
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define APART __attribute__((noinline))

static void *volatile last;

static APART void churn(void)
{
    last = malloc(1000);
    free(last);
}

static APART void keep(void)
{
    last = malloc(500);
}

// Each value of `bits` takes another path.
static APART void branch(unsigned bits, unsigned depth)
{
    static volatile unsigned turns;
    if (!depth) {
        churn();
    } else if (bits & 1) {
        branch(bits >> 1, depth - 1);
        turns += 3;
    } else {
        branch(bits >> 1, depth - 1);
        turns *= 5;
    }
    last = NULL;
}

int main(int count, char **words)
{
    if (count > 1 && strcmp(words[1], "many") == 0)
        for (unsigned bits = 0; bits < 1 << 15; bits++)
            branch(bits, 15);
    if (count > 1 && strcmp(words[1], "deep") == 0)
        branch(0, 1500);
    for (int round = 0; count > 1 && strcmp(words[1], "steady") == 0 && round < 60; round++) {
        churn();
        keep();
        usleep(10000);
    }
    return 0;
}
