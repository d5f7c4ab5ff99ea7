def squares(count):
    # omp for
    for number in range(count):
        yield number * number


def total(count):
    result = 0
    # pragma omp parallel for
    for square in squares(count):
        result += square
    # omp barrier
    return result


# pomp inst begin(main)
print(total(5))
# pomp inst end(main)
