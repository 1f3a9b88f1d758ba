// The inputs of markov.cpp, and the check of its results.
#pragma once

#include <algorithm>
#include <cmath>
#include <numeric>
#include <vector>

constexpr int states = 640;

// A chain mostly stays where it is, so that every step shows in the result.
inline std::vector<float> make_matrices(int chains) {
    std::vector<float> matrices(size_t(chains) * states * states);
    for (size_t i = 0; i < matrices.size(); i++)
        matrices[i] = (i * 2654435761u >> 8 & 255) * (0.01f / 128 / states) +
                      (i / states % states == i % states ? 0.99f : 0);
    return matrices;
}

inline bool is_right(const float *matrix, int steps, const float *result) {
    std::vector<double> state(states), next(states);
    state[0] = 1;
    for (int step = 0; step < steps; step++, state.swap(next))
        for (int row = 0; row < states; row++)
            next[row] = std::inner_product(state.begin(), state.end(), matrix + row * states, 0.0);
    return std::equal(state.begin(), state.end(), result,
                      [](double a, double b) { return std::fabs(a - b) <= 1e-3 * a; });
}
