#pragma OPENCL EXTENSION __cl_clang_function_pointers : enable

extern global int counter;
extern constant int squares[4];
int count(int by);

global long numbers[3] = {1, 2, 3};
global struct {
    char tag;
    global long *own;
    global int *imported;
    constant char *text;
} pointers = {7, &numbers[2], &counter, "text"};

kernel void use_library(global int *out) {
    out[0] = count(squares[out[0]]);
    out[1] = ++counter;
    out[2] = *pointers.imported + (*pointers.own)++ + pointers.text[2] + pointers.tag;
}

typedef int step(int value, int next);

static int add_one(int value, int next) {
    return value + 1;
}

static int negate(int value, int next) {
    return -value;
}

static int then_double(int value, int next);
static step *global steps[] = {add_one, negate, then_double};

static int then_double(int value, int next) {
    return 2 * steps[next](value, 0);
}

kernel void replace_step(void) {
    steps[0] = negate;
}

kernel void call_steps(global int *out, int next) {
    size_t id = get_global_id(0);
    out[id] = steps[id % 3](id, next);
}
