#pragma once
namespace attn { bool first_time(const char* key); }
