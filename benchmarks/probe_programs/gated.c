/* A short program that only computes: serial code, an even loop and an uneven one.
 * Its arguments are the percentages by which the serial code and the loops do more work. */
#include <stdio.h>
#include <stdlib.h>

static double iterate(double x, long rounds)
{
    while (rounds--)
        x = 3.7 * x * (1 - x);
    return x;
}

static double sweep(long rounds)
{
    double sum = 0;
#pragma omp parallel for reduction(+ : sum)
    for (int i = 1; i <= 100; i++)
        sum += iterate(i / 101.0, rounds);
    return sum;
}

static double triangle(long rounds)
{
    double sum = 0;
#pragma omp parallel for reduction(+ : sum) schedule(dynamic)
    for (int i = 1; i <= 100; i++)
        sum += iterate(i / 101.0, rounds * i / 50);
    return sum;
}

int main(int argc, char **argv)
{
    if (argc != 4)
        return 2;
    double sum = 0;
    for (int step = 1; step <= 8; step++) {
        sum += iterate(step / 9.0, 12000 * (100 + atol(argv[1])));
        sum += sweep(300 * (100 + atol(argv[2])));
        sum += triangle(200 * (100 + atol(argv[3])));
    }
    printf("%g\n", sum);
}
