"""Short names from mangled ones."""

import pytest

from cccl_fix.binary.names import demangle, name_of


@pytest.mark.parametrize(
    ("demangled", "short", "parameters"),
    [
        ("fill(int*)", "fill", 1),
        ("c_kernel", "c_kernel", None),
        ("void a::V_200302_800_NS::run<void (*)(int, int)>(void (*)(int, int), int)", "a::run", 2),
        ("a::__4::B<std::pair<int, int>>::go() const", "a::B::go", 0),
        ("a::B<c<int> >::B(c<int>, long)", "a::B::B", 2),
        ("void (*a::getter<int>(long))(int*, int*)", "a::getter", 1),
        ("decltype(fp(1, 2)) a::apply<int>(int)", "a::apply", 1),
        ("std::enable_if<3 < 4 && (5 > 4), void>::type a::f<3>(int, int)", "a::f", 2),
        ("a::name[abi:cxx11](int)", "a::name", 1),
        ("void a::B<int>::operator()<long>(long) const", "a::B::operator()", 1),
        ("a::S& a::operator<<<int>(a::S&, int)", "a::operator<<", 2),
        ("bool a::operator< <int>(a::S<int>, int)", "a::operator<", 2),
        ("a::S::operator bool() const", "a::S::operator bool", 0),
        ("void a::run<int>(int, int)::'lambda'(long)::operator()(long) const", "a::run", 2),
        ("void a::run<int>(int*)::configured", "a::run::configured", None),
        ("a::B<int>::go() const::once", "a::B::go::once", None),
        ("a::B<int>::occupancy", "a::B::occupancy", None),
    ],
)
def test_a_name_loses_all_but_its_scopes(demangled, short, parameters):
    name = name_of(demangled)
    assert (name.short, name.parameters) == (short, parameters)


def test_a_name_of_thousands_of_characters():
    mangled = "_Z6launchI" + "N5outer5innerI" * 150 + "i" + "EE" * 150 + "EvT_"
    assert name_of(demangle(mangled)).short == "launch"


def test_a_condition_as_gcc_mangles_it():
    mangled = "_ZN1a1fIiEENSt9enable_ifIXsrNS_5traitIT_EE5valueEvE4typeES3_"
    assert name_of(demangle(mangled)).short == "a::f"


def test_what_is_no_name_stays_as_it_is():
    assert demangle("_Z99short") == "_Z99short"
