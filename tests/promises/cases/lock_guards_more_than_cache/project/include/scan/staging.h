#pragma once
namespace scan {
// One pinned staging buffer for the process. Not thread-safe: callers serialize.
bool stage(const void* data, int bytes);
}
