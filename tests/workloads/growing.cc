#include <string>
#include <vector>

#include "workload.h"

SITE void grow_vector(std::vector<long> &numbers)
{
    for (long i = 0; i < 100000; i++)
        numbers.push_back(i);
}

int main()
{
    std::vector<long> numbers;
    grow_vector(numbers);
    return numbers.size() != 100000;
}
