extern "C" int a(), b();
int main() { return a() || b(); }
