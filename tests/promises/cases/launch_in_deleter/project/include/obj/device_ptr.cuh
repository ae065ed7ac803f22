#pragma once
#include <memory>
namespace obj {
struct DeviceDelete {
  void (*destroy)(void*);
  void operator()(void* p) const { destroy<<<1, 1>>>(p); }
};
using DevicePtr = std::unique_ptr<void, DeviceDelete>;
}
