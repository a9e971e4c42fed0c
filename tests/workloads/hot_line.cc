// Spends its time on the line that is marked, waiting for memory.
#include <cstdio>
#include <vector>

int main()
{
    std::vector<unsigned> next(1 << 24);
    for (unsigned i = 0; i < next.size(); i++)
        next[i] = (i * 1664525 + 1013904223) % (1 << 24);
    const unsigned *table = next.data();
    unsigned place = 0;
    for (int i = 0; i < 20000000; i++)
        place = table[place]; // hot
    std::printf("%u\n", place);
}
