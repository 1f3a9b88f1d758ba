long twice(long value) {
    return 2 * value;
}
