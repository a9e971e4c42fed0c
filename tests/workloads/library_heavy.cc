// A large amount of machine code, deeply inlined, from few lines.
#include <algorithm>
#include <filesystem>
#include <future>
#include <iostream>
#include <map>
#include <random>
#include <regex>
#include <unordered_map>

template <typename Char>
static size_t scan(const std::basic_string<Char> &text)
{
    std::basic_regex<Char> pattern(text);
    std::map<std::basic_string<Char>, std::vector<double>> sorted;
    std::unordered_map<size_t, std::function<size_t()>> actions;
    std::mt19937 random;
    using matches = std::regex_iterator<typename std::basic_string<Char>::const_iterator>;
    for (matches match(text.begin(), text.end(), pattern); match != matches(); ++match)
        sorted[match->str()].push_back(std::gamma_distribution<>()(random));
    for (auto &[word, values] : sorted) {
        std::stable_sort(values.begin(), values.end());
        actions[values.size()] = [size = word.size()] { return size; };
    }
    return std::async(actions.begin()->second).get();
}

int main()
{
    for (const auto &entry : std::filesystem::recursive_directory_iterator("."))
        std::cout << scan(entry.path().string()) << scan(entry.path().wstring()) << '\n';
}
