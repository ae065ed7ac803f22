#pragma once

#include <nvJitLink.h>

namespace linking {

inline bool can_link()
{
  const char* options[] = {"-arch=sm_80"};
  nvJitLinkHandle handle;
  return nvJitLinkCreate(&handle, 1, options) == NVJITLINK_SUCCESS
      && nvJitLinkDestroy(&handle) == NVJITLINK_SUCCESS;
}

} // namespace linking
