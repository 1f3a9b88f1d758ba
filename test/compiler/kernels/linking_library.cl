global int counter = 100;
constant int squares[] = {0, 1, 4, 9};

int count(int by) {
    return counter += by;
}
