#pragma once
namespace lib {
__attribute__((used, section(".lib_meta"))) static constexpr char abi[] = "abi-3";
inline const char* abi_text() { return abi; }
inline constexpr int major = 3;
}
