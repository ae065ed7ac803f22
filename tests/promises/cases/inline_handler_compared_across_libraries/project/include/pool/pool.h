#pragma once
namespace pool {
using Deleter = void (*)(void*);
void no_delete(void*) {}
bool owns(Deleter deleter);
}
