"""Ways to say the same thing in C++, one to a line.

What stands before `@` goes before the function. Each use gets its own names for those with `$`.
Whatever is in `dependency::` or starts with `DEP_` is not in the code read.
"""


def _lines(text):
    return [line.strip() for line in text.strip().splitlines()]


# Each of these declares OUT, of type T, with the value of IN.
ALIASES = _lines("""
    T OUT = IN;
    auto OUT{IN};
    T OUT; OUT = IN;
    T $a; T OUT; OUT = $a = IN;
    auto& $r = IN; T OUT = $r;
    T OUT{}; auto& $r = OUT; $r = IN;
    T* $p = &IN; T OUT = *$p;
    T OUT{}; T* $p = &OUT; *$p = IN;
    T OUT{}; T* $p; $p = &OUT; $p[0] = IN;
    T* $p = &IN; T** $q = &$p; T OUT = **$q;
    T OUT{}; T* $p = &OUT; T** $q = &$p; **$q = IN;
    T OUT{}; T* $p; T** $q = &$p; *$q = &OUT; *$p = IN;
    struct $S { T* to; }; @ T OUT{}; $S $s; $s.to = &OUT; *$s.to = IN;
    struct $S { T& to; }; @ T OUT{}; $S $s{OUT}; $s.to = IN;
    T OUT{}; T $other{}; (n ? OUT : $other) = IN; (n ? $other : OUT) = IN;
    T OUT{}; auto $r = std::ref(OUT); $r.get() = IN;
    auto [$n, OUT] = std::make_pair(1, IN);
    struct $S { int n; T held; }; @ $S $s{}; auto& [$n, $h] = $s; $h = IN; T OUT = $s.held;
    T OUT; std::tie(OUT, std::ignore) = std::make_pair(IN, 1);
    union { T one; T two; } $u; $u.one = IN; T OUT = $u.two;
    union $U { T one; T two; }; @ $U $u{IN}; T OUT = $u.two;
    union { T $one; T $two; }; $one = IN; T OUT = $two;
    auto $f = [=] { return IN; }; T OUT = $f();
    auto $f = [$c = IN] { return $c; }; T OUT = $f();
    T OUT{}; [&] { OUT = IN; }();
    T OUT{}; auto $f = [&$c = OUT](auto $v) { $c = $v; }; $f(IN);
    T OUT{}; auto $f = [](T& $to, T $v) { $to = $v; }; auto $g = $f; $g(OUT, IN);
    auto $f = [](T $v) { return [$v] { return $v; }; }; T OUT = $f(IN)();
    T OUT{}; std::function<void(T)> $f; $f = [&](T $v) { OUT = $v; }; $f(IN);
    auto $bits = (std::uintptr_t) IN; T OUT = (T) $bits;
    T OUT; std::memcpy(&OUT, &IN, sizeof OUT);
    T OUT{}; T $a = IN; std::swap($a, OUT);
    T $a = IN; T OUT = std::exchange($a, {});
    T OUT = (void(n), IN);
    T OUT = ({ T $a = IN; $a; });
    T OUT{}; try { throw IN; } catch (T $e) { OUT = $e; }
    T OUT{}; if (T $a = IN; true) OUT = $a;
    T* $p = new T(IN); T OUT = *$p; delete $p;
    T OUT; new (&OUT) T(IN);
    std::uintptr_t $zero = 0; T OUT = (T) ($zero + (std::uintptr_t) IN);
    std::uintptr_t $bits = 0; $bits |= (std::uintptr_t) IN; T OUT = (T) $bits;
    static thread_local T $kept; $kept = IN; T OUT = $kept;
    T OUT{}; T* const $p = &OUT; const auto $f = [$p](T $v) { *$p = $v; }; $f(IN);
    T OUT = [&] { return [&] { return IN; }(); }();
""")
HELPERS = _lines("""
    static T $f(T v) { return v; } @ T OUT = $f(IN);
    template <class V> static V&& $f(V&& v) { return std::forward<V>(v); } @ T OUT = $f(IN);
    template <class... V> static auto $f(V... v) { return (v, ...); } @ T OUT = $f(1, IN);
    static T $f(T v, int d) { return d ? $f(v, d - 1) : v; } @ T OUT = $f(IN, 2);
    static T $f(T v) { return v; } @ auto $p = &$f; T OUT = $p(IN);
    static T $f(T v) { return v; } @ T OUT = std::invoke($f, IN);
    static T $f(T v) { return v; } @ auto $b = std::bind($f, IN); T OUT = $b();
    static void $f(T v, T* to) { *to = v; } @ T OUT; $f(IN, &OUT);
    static void $f(T v, T& to) { to = v; } @ T OUT; $f(IN, OUT);
    static void $f(T v, T& to) { to = v; } @ T OUT; auto $p = $f; $p(IN, OUT);
    static void $f(T v, void* to) { *static_cast<T*>(to) = v; } @ T OUT; $f(IN, &OUT);
    static T& $f(T& v) { return v; } @ T OUT{}; $f(OUT) = IN;
    static void $f(T* v, T** to) { *to = v; } @ T OUT{}; T* $p; $f(&OUT, &$p); *$p = IN;
    template <class F> static void $f(T v, F f) { f(v); } @ T OUT{}; $f(IN, [&](T $v) { OUT = $v; });
    template <class F> static auto $f(F f) { return f(); } @ T OUT = $f([&] { return IN; });
    static auto $f(T v) { return [v] { return v; }; } @ T OUT = $f(IN)();
    struct $S { void $put(T v) { held = v; } T $take() const { return held; } T held; }; @ $S $s; $s.$put(IN); T OUT = $s.$take();
    struct $S { explicit $S(T v) : held(v) {} T held; }; @ $S $s(IN); T OUT = $s.held;
    struct $S { $S& $with(T v) { held = v; return *this; } T held; }; @ T OUT = $S{}.$with(IN).held;
    struct $S { explicit $S(T& v) : to(v) {} void $put(T v) { to = v; } T& to; }; @ T OUT{}; $S $s(OUT); $s.$put(IN);
    struct $S { ~$S() { *to = held; } T* to; T held; }; @ T OUT{}; { $S $s{&OUT, IN}; }
    struct $S { operator T() const { return held; } T held; }; @ $S $s{IN}; T OUT = $s;
    struct $S { void operator=(T v) { held = v; } T operator*() const { return held; } T held; }; @ $S $s; $s = IN; T OUT = *$s;
    struct $S { T& operator[](int) { return held; } T held; }; @ $S $s; $s[0] = IN; T OUT = $s.held;
    struct $S { void operator>>(T& to) const { to = held; } T held; }; @ T OUT; $S $s{IN}; $s >> OUT;
    struct $S { T held; }; @ $S $s{IN}; auto $m = &$S::held; T OUT = $s.*$m;
    struct $A { T held; }; struct $B { $A a; }; struct $C { $B b; }; struct $D { $C c; }; @ $D $d; $d.c.b.a.held = IN; $C $c = $d.c; T OUT = $c.b.a.held;
    struct $N { $N* next; T held; }; @ $N $b{nullptr, IN}; $N $a{&$b, {}}; $N* $p = &$a; while ($p->next) $p = $p->next; T OUT = $p->held;
    struct $F { T operator()(T v) const { return v; } }; @ T OUT = $F{}(IN);
    struct $F { void operator()(T v, T& to) const { to = v; } }; @ T OUT; $F $f; $f(IN, OUT);
    template <class D> struct $B { T $run(T v) { return static_cast<D*>(this)->$step(v); } }; struct $D : $B<$D> { T $step(T v) { return v; } }; @ T OUT = $D{}.$run(IN);
    struct $B { virtual T $run(T) { return {}; } }; struct $D : $B { T $run(T v) override { return v; } }; @ $D $d; $B& $b = $d; T OUT = $b.$run(IN);
    struct $B { virtual void $put(T) = 0; }; struct $D : $B { void $put(T v) override { held = v; } T held; }; @ $D $d; $B* $b = &$d; $b->$put(IN); T OUT = $d.held;
    template <class V> struct $Traits { static V $pass(V) { return {}; } }; template <> struct $Traits<T> { static T $pass(T v) { return v; } }; @ T OUT = $Traits<T>::$pass(IN);
    struct $Traits { static void $put(T v, T& to) { to = v; } }; template <class P> static T $f(T v) { T r; P::$put(v, r); return r; } @ T OUT = $f<$Traits>(IN);
    struct $L { T $pass(T v) { return v; } } $l; T OUT = $l.$pass(IN);
    static T $kept; static void $put(T v) { $kept = v; } static T $take() { return $kept; } @ $put(IN); T OUT = $take();
    struct $S { $S(T v) : held(v) {} T held; }; static T $f($S s) { return s.held; } @ T OUT = $f(IN);
    struct $B { $B(T v) : held(v) {} T held; }; struct $D : $B { using $B::$B; }; @ T OUT = $D(IN).held;
    struct $B { T held; }; struct $D : $B { int n; }; @ $D $d{{IN}, 0}; T OUT = $d.held;
    struct $S { T given; T held = given; }; @ $S $s{IN}; T OUT = $s.held;
    struct $S { void $put(T v) const { held = v; } mutable T held{}; }; @ const $S $s{}; $s.$put(IN); T OUT = $s.held;
    struct $A { T held; }; struct $P { $A* operator->() { return &a; } $A a; }; @ $P $p; $p->held = IN; T OUT = $p.a.held;
    struct $A { T one; }; struct $B { T two; }; @ $A $a{IN}; $B $b; std::memcpy(&$b, &$a, sizeof $a); T OUT = $b.two;
    namespace $inner { static T $f(T v) { return v; } } @ using $inner::$f; T OUT = $f(IN);
""")
CONTAINERS = _lines("""
    T $c[2] = {IN, IN}; T OUT = $c[1];
    T $c[2][2]; $c[1][1] = IN; T OUT = *(*($c + 1) + 1);
    std::array<T, 1> $c; $c.fill(IN); T OUT = std::get<0>($c);
    std::vector<T> $c; $c.push_back(IN); T OUT = $c.back();
    std::vector<T> $c(2, IN); T OUT = $c.at(1);
    std::vector<T> $c; $c.resize(1, IN); T OUT = *$c.rbegin();
    std::vector<T> $c(1); *$c.begin() = IN; T OUT = $c[0];
    std::vector<T> $c{IN}, $d; $c.swap($d); T OUT = $d.front();
    std::vector<T> $c{IN}, $d; $d.insert($d.end(), $c.begin(), $c.end()); T OUT = $d[0];
    std::vector<std::vector<T>> $c(1); $c[0].push_back(IN); T OUT = $c[0][0];
    std::deque<T> $c; $c.push_front(IN); T OUT{}; for (auto $e : $c) OUT = $e;
    std::deque<T> $c(1); for (auto& $e : $c) $e = IN; T OUT = $c[0];
    std::deque<T> $c; $c.emplace_back() = IN; T OUT = $c[0];
    std::list<T> $c(1); auto $i = $c.begin(); *$i++ = IN; T OUT = $c.front();
    std::list<T> $c{IN}, $d; $d.splice($d.end(), $c); T OUT = $d.front();
    std::forward_list<T> $c; $c.insert_after($c.before_begin(), IN); T OUT = $c.front();
    std::stack<T> $c; $c.push(IN); T OUT = $c.top();
    std::queue<T> $c; $c.emplace(IN); T OUT = $c.front();
    std::set<T> $c; T OUT = *$c.insert(IN).first;
    std::set<T> $c{IN}; T OUT = $c.extract($c.begin()).value();
    std::map<int, T> $c; $c[1] = IN; T OUT = $c.find(1)->second;
    std::map<T, int> $c; $c[IN] = 1; T OUT = $c.begin()->first;
    std::map<T, int> $c; ++$c[IN]; T OUT{}; for (auto& [$k, $v] : $c) OUT = $k;
    std::map<int, T> $c; auto [$i, $is_new] = $c.try_emplace(1); $i->second = IN; T OUT = $c.at(1);
    std::unordered_map<int, T> $c{{1, IN}}; T OUT{}; for (const auto& [$k, $v] : $c) OUT = $v;
    std::multimap<int, T> $c; $c.insert({1, IN}); T OUT = $c.equal_range(1).first->second;
    std::deque<T> $c{IN}, $d; std::copy($c.begin(), $c.end(), std::back_inserter($d)); T OUT = $d[0];
    std::deque<T> $c{IN}, $d(1); std::move($c.begin(), $c.end(), $d.begin()); T OUT = $d[0];
    std::deque<T> $c; auto $i = std::back_inserter($c); *$i = IN; T OUT = $c[0];
    T OUT; std::copy_n(&IN, 1, &OUT);
    std::deque<T> $c(1); std::fill(std::begin($c), std::end($c), IN); T OUT = $c[0];
    std::deque<T> $c(1); std::generate($c.begin(), $c.end(), [&] { return IN; }); T OUT = $c[0];
    std::deque<T> $c{IN}, $d(1); std::transform($c.begin(), $c.end(), $d.begin(), [](T $v) { return $v; }); T OUT = $d[0];
    std::deque<T> $c{IN}; T OUT{}; std::for_each($c.begin(), $c.end(), [&](T $v) { OUT = $v; });
    std::deque<T> $c(1); std::for_each($c.begin(), $c.end(), [&](T& $v) { $v = IN; }); T OUT = $c[0];
    std::deque<T> $c{IN}; T OUT = *std::find_if($c.begin(), $c.end(), [](T) { return true; });
    T OUT{}; for (T $e : {IN}) OUT = $e;
    std::optional<T> $c; $c = IN; T OUT = *$c;
    std::optional<T> $c; T OUT = $c.value_or(IN);
    std::optional<T> $c; T OUT = $c.emplace(IN);
    std::variant<std::monostate, T> $c = IN; T OUT = *std::get_if<1>(&$c);
    std::variant<T> $c{IN}; T OUT = std::visit([](auto $v) { return $v; }, $c);
    std::any $c = IN; T OUT = std::any_cast<T>($c);
    std::tuple<int, T> $c; std::get<1>($c) = IN; T OUT = std::get<1>($c);
    auto $c = std::make_tuple(1, IN); T OUT = std::apply([](int, T $v) { return $v; }, $c);
    auto $c = std::make_unique<T>(IN); T OUT = *$c;
    std::unique_ptr<T> $c; $c.reset(new T(IN)); T OUT = *$c.get();
    auto $c = std::make_shared<T>(); auto $d = $c; *$d = IN; T OUT = *$c;
    std::atomic<T> $c{}; $c.store(IN); T OUT = $c.load();
    std::atomic<T> $c{}; T $old{}; $c.compare_exchange_strong($old, IN); T OUT = $c;
    std::promise<T> $c; auto $f = $c.get_future(); $c.set_value(IN); T OUT = $f.get();
    auto $c = std::make_shared<T>(IN); std::weak_ptr<T> $w = $c; T OUT = *$w.lock();
    std::atomic<T> $c{IN}; T OUT{}; $c.compare_exchange_strong(OUT, OUT);
    std::deque<T> $c{IN}; T OUT = *(0 + $c.begin());
    std::deque<T> $c(1); std::replace($c.begin(), $c.end(), $c.at(0), IN); T OUT = $c[0];
    std::deque<T> $c{IN}; T OUT = std::accumulate($c.begin(), $c.end(), $c[0], [](T, T $v) { return $v; });
    struct $S { T held; }; @ std::vector<$S> $c; $c.push_back({IN}); T OUT = $c.data()->held;
    struct $S { $S(int, T v) : held(v) {} T held; }; @ std::list<$S> $c; $c.emplace_back(0, IN); T OUT = $c.back().held;
""")
UNKNOWNS = _lines("""
    T OUT = dependency::pass(IN);
    T OUT; dependency::copy(IN, &OUT);
    T OUT{}; dependency::assign(OUT, IN);
    T OUT{}; T* $p = &OUT; dependency::copy(IN, $p);
    T OUT{}; dependency::with(IN, [&](T $v) { OUT = $v; });
    dependency::Box<T> $b; $b.keep(IN); T OUT = $b.give();
    dependency::Box<T> $b; $b.keep(IN); T OUT; $b.get(OUT);
    dependency::Box<T> $b; dependency::fill($b, IN); T OUT = $b.give();
    T OUT = DEP_PASS(IN);
    T OUT; DEP_ASSIGN(OUT, IN);
    T OUT; DEP_CHECK(OUT = IN);
    T $none{}; T OUT = $none; dependency::assign(OUT, IN);
    T OUT{}; T* const $p = &OUT; dependency::copy(IN, $p);
    T OUT; dependency::get(IN, &OUT);
    dependency::Box<T> $b; $b << IN; T OUT; $b >> OUT;
    T OUT; cudaMemcpy(&OUT, &IN, sizeof OUT, cudaMemcpyHostToHost);
    DEP_DECLARE(T, $v, IN); T OUT = $v;
""")
ROUTES = [*ALIASES, *HELPERS, *CONTAINERS, *UNKNOWNS]

# Each of these evaluates WORK, once, unless SKIP holds.
BRANCHES = _lines("""
    if (!SKIP) { WORK; }
    if (SKIP) {} else WORK;
    if (bool $b = SKIP; $b == false) WORK;
    [&] { if (SKIP) return; WORK; }();
    SKIP ? void() : void((WORK));
    (void) (!SKIP && (WORK, true));
    (void) (SKIP or (WORK, true));
    switch (int(SKIP)) { case 0: WORK; break; default: break; }
    switch (int(SKIP)) { case 1: break; default: WORK; }
    switch (0) { default: if (SKIP) break; WORK; }
    while (!SKIP) { WORK; break; }
    while (true) { if (SKIP) break; WORK; break; }
    for (int $i = SKIP; $i < 1; ++$i) WORK;
    for (int $i = 0; $i < 1; ++$i) { if (SKIP) continue; WORK; }
    for (bool $go = !SKIP; $go; $go = false, WORK) {}
    for (int $e : std::vector<int>(SKIP ? 0 : 1)) WORK;
    do { if (SKIP) break; WORK; } while (false);
    if (SKIP) goto $end; WORK; $end:;
    if (!SKIP) goto $work; goto $end; $work: WORK; $end:;
    try { if (SKIP) throw 0; WORK; } catch (int) {}
    try { if (!SKIP) throw 0; } catch (int) { WORK; }
    int $todo = 1; if (SKIP) $todo = 0; if ($todo) WORK;
    auto $f = [&] { WORK; }; if (!SKIP) $f();
    std::function<void()> $f = [] {}; if (!SKIP) $f = [&] { WORK; }; $f();
    std::function<void()> $f[] = {[&] { WORK; }, [] {}}; $f[SKIP]();
    std::vector<int> $c(!SKIP); std::for_each($c.begin(), $c.end(), [&](int) { WORK; });
    template <class F> static void $unless(bool b, F f) { if (!b) f(); } @ $unless(SKIP, [&] { WORK; });
    static void $leave(bool b) { if (b) throw 0; } @ try { $leave(SKIP); WORK; } catch (int) {}
    dependency::unless(SKIP, [&] { WORK; });
    DEP_UNLESS(SKIP, (WORK));
    [&] { DEP_RETURN_IF(SKIP); WORK; }();
""")

# Each of these evaluates WORK on the first call alone, or on the first for the device `n`.
# `/*state*/` ends the line of the variable that remembers it.
ONCE = _lines("""
    static bool $done = false; /*state*/ if (!$done) { WORK; $done = true; }
    static bool $done; /*state*/ if (!std::exchange($done, true)) WORK;
    static int $calls; /*state*/ if ($calls++ == 0) WORK;
    static unsigned $mask; /*state*/ if (!($mask >> n & 1)) { WORK; $mask |= 1u << n; }
    static int $last = -1; /*state*/ if ($last != n) { WORK; $last = n; }
    thread_local bool $done; /*state*/ if (!$done) { WORK; $done = true; }
    static std::once_flag $once; /*state*/ std::call_once($once, [&] { WORK; });
    static std::once_flag $once[8]; /*state*/ std::call_once($once[n], [&] { WORK; });
    static bool $done = (WORK, true); /*state*/
    static const int $done = [&] { WORK; return 0; }(); /*state*/
    struct $Once { template <class F> $Once(F f) { f(); } }; @ static $Once $once{[&] { WORK; }}; /*state*/
    static std::atomic<bool> $done; /*state*/ if (!$done.exchange(true)) WORK;
    static std::atomic<int> $done; /*state*/ int $old = 0; if ($done.compare_exchange_strong($old, 1)) WORK;
    static std::atomic_flag $done = ATOMIC_FLAG_INIT; /*state*/ if (!$done.test_and_set()) WORK;
    static std::bitset<8> $done; /*state*/ if (!$done.test(n)) { WORK; $done.flip(n); }
    static std::set<int> $seen; /*state*/ if ($seen.insert(n).second) WORK;
    static std::map<int, int> $seen; /*state*/ if (auto [$i, $is_new] = $seen.try_emplace(n); $is_new) WORK;
    static std::map<int, int> $seen; /*state*/ if (!$seen.count(n)) { WORK; $seen[n]; }
    static std::map<int, int> $seen; /*state*/ try { $seen.at(n); } catch (...) { WORK; $seen[n] = 1; }
    static std::vector<int> $seen; /*state*/ if (std::find($seen.begin(), $seen.end(), n) == $seen.end()) { WORK; $seen.push_back(n); }
    static std::vector<int> $todo{0}; /*state*/ while (!$todo.empty()) { WORK; $todo.pop_back(); }
    static std::optional<int> $done; /*state*/ if (!$done) { WORK; $done.emplace(); }
    static std::unique_ptr<int> $done; /*state*/ if (!$done) { WORK; $done = std::make_unique<int>(); }
    inline bool $first() { static bool done; /*state*/ bool was = done; done = true; return !was; } @ if ($first()) WORK;
    inline void $ask(bool* was) { static bool done; /*state*/ *was = done; done = true; } @ bool $was; $ask(&$was); if (!$was) WORK;
    inline cudaError_t $claim() { static bool done; /*state*/ if (done) return cudaErrorNotReady; done = true; return cudaSuccess; } @ if ($claim() == cudaSuccess) WORK;
    template <class F> void $once(F f) { static bool done; /*state*/ if (!done) f(); done = true; } @ $once([&] { WORK; });
    struct $Gate { bool $enter() { return !std::exchange(done, true); } bool done; }; @ static $Gate $gate; /*state*/ if ($gate.$enter()) WORK;
    struct $Gate { bool operator()() { return !std::exchange(done, true); } bool done; }; @ static $Gate $gate; /*state*/ if ($gate()) WORK;
    struct $Gate { explicit operator bool() { static bool done; /*state*/ return !std::exchange(done, true); } }; @ if ($Gate{}) WORK;
    struct $Gate { $Gate() { static bool done; /*state*/ is_first = !done; done = true; } bool is_first; }; @ $Gate $gate; if ($gate.is_first) WORK;
    static dependency::Once $once; /*state*/ $once.run([&] { WORK; });
    static bool $done; /*state*/ if (dependency::claim($done)) WORK;
    static bool $done; /*state*/ DEP_ONCE($done, (WORK));
    static cudaError_t $status = cudaErrorNotReady; /*state*/ if ($status != cudaSuccess) $status = WORK;
    static std::function<void(std::function<void()>)> $next = [](auto f) { f(); }; /*state*/ $next([&] { WORK; }); $next = [](auto) {};
""")

# Each of these declares OUT, a reference to a flag that outlives the call.
FLAGS = _lines("""
    static bool OUT; /*state*/
    static bool $all[8]; /*state*/ bool& OUT = $all[n];
    static std::array<bool, 8> $all; /*state*/ auto& OUT = $all.at(n);
    static std::map<int, bool> $all; /*state*/ bool& OUT = $all[n];
    static std::map<int, bool> $all; /*state*/ bool& OUT = $all.emplace(n, false).first->second;
    static bool* $all = new bool[8](); /*state*/ bool& OUT = *($all + n);
    static auto $one = std::make_shared<bool>(); /*state*/ auto $copy = $one; bool& OUT = *$copy;
    struct $Device { bool done; }; @ static std::vector<$Device> $all(8); /*state*/ auto& [OUT] = $all[n];
    struct $Device { bool done; }; inline $Device& $of(int i) { static $Device all[8]; /*state*/ return all[i]; } @ bool& OUT = $of(n).done;
    inline void $find(bool** to) { static bool done; /*state*/ *to = &done; } @ bool* $p; $find(&$p); bool& OUT = *$p;
    inline bool $done; /*state*/ @ bool& OUT = $done;
    template <class V> bool $done = false; /*state*/ @ bool& OUT = $done<int>;
    template <class V> struct $Traits { static inline bool done; /*state*/ }; @ bool& OUT = $Traits<int>::done;
    template <class D> struct $B { static bool& $flag() { static bool done; /*state*/ return done; } }; struct $D : $B<$D> {}; @ bool& OUT = $D::$flag();
    bool& OUT = []() -> bool& { static bool done; /*state*/ return done; }();
""")

# Each of these evaluates USE, in which `it` has the type T and the value of IN.
CALLS = _lines("""
    { T it = IN; USE; }
    static void $f(T it) { USE; } @ $f(IN);
    static void $f(T* p) { T it = *p; USE; } @ $f(&IN);
    template <class... V> static void $f(V... v) { for (T it : {v...}) USE; } @ $f(IN);
    static void $f(T it) { USE; } @ void (*$p)(T) = $f; $p(IN);
    static void $f(T it) { USE; } @ std::function<void(T)> $g = $f; $g(IN);
    static void $f(T it) { USE; } @ std::thread($f, IN).join();
    static void $f(int, T it) { USE; } @ std::bind($f, 0, std::placeholders::_1)(IN);
    static void $f(T it) { USE; } template <class F> static void $call(T v, int, F f) { f(v); } @ $call(IN, 0, $f);
    static void $f(T it) { USE; } template <auto f> static void $call(T v) { f(v); } @ $call<$f>(IN);
    static void $f(T it) { USE; } static auto $pick() { return &$f; } @ $pick()(IN);
    auto $f = [](auto it) { USE; }; $f(IN);
    static auto $f = [](T it) { USE; }; @ $f(IN);
    struct $S { void $run() { USE; } T it; }; @ $S $s{IN}; $s.$run();
    struct $S { void $run(T it) { USE; } }; @ $S $s; auto $m = &$S::$run; ($s.*$m)(IN);
    struct $S { explicit $S(T it) { USE; } }; @ $S $s(IN);
    struct $S { ~$S() { USE; } T it; }; @ { $S $s{IN}; }
    struct $F { void operator()(T it) const { USE; } }; @ std::for_each(&IN, &IN + 1, $F{});
    template <class D> struct $B { void $run(T v) { static_cast<D&>(*this).$step(v); } }; struct $D : $B<$D> { void $step(T it) { USE; } }; @ $D{}.$run(IN);
    struct $B { virtual void $run(T) = 0; }; struct $D : $B { void $run(T it) override { USE; } }; @ $D $d; $B& $b = $d; $b.$run(IN);
    struct $Traits { static void $run(T it) { USE; } }; template <class P> static void $f(T v) { P::$run(v); } @ $f<$Traits>(IN);
    dependency::with(IN, [](T it) { USE; });
    { T it = IN; DEP_CHECK(USE); }
""")
