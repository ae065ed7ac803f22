#pragma once
namespace pol {
struct Policy { int block; };
inline constexpr Policy ampere{256};
constexpr const Policy& default_policy = ampere;
}
