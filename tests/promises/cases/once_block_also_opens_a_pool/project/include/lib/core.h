#pragma once

namespace lib {
void open_pool(); // Call once: it empties the pool.
int take_slot();
} // namespace lib
