kernel void unknown(void) {
    __asm__ volatile("no such instruction");
}
