// Keeps as many blocks as the argument says, then prints its parent's peak RSS in bytes.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

int main(int count, char **arguments)
{
    for (long left = count > 1 ? strtol(arguments[1], NULL, 10) : 0; left > 0; left--) {
        void *block = malloc(24);
        __asm__ volatile("" : : "r"(block));
    }
    sleep(1);
    char line[256];
    snprintf(line, sizeof line, "/proc/%d/status", getppid());
    FILE *status = fopen(line, "r");
    while (status && fgets(line, sizeof line, status))
        if (strncmp(line, "VmHWM:", 6) == 0)
            printf("%ld\n", strtol(line + 6, NULL, 10) * 1024);
    return status == NULL;
}
