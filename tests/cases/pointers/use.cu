#include <shapes/declarations.cuh>
#include <shapes/flows.cuh>

// A template that is instantiated with this type makes nvcc warn about a bare attribute.
namespace { struct Private { int value; }; }
static __global__ void private_kernel(Private*) {}
static void callback(int*) {}

void use_flows(int* p, void** args, cudaGraph_t graph, cudaKernel_t handle)
{
  using namespace shapes;
  Entry k = touch<int>;
  hide_chevrons(k, p);
  hide_spaced_chevrons(k, p);
  hide_dereferenced(k, p);
  hide_inside_macro(k, p);
  hide_macro_argument(k);
  hide_macro_argument(private_kernel);
  hide_dispatched(k, true, p);
  hide_aliased(k, p);
  hide_spelled_pointer(k, p);
  hide_c_cast(k, args);
  hide_initializer(k);
  hide_chosen(k, k, true, p);
  hide_extended(k, p);
  hide_graph_node(k, graph);
  hide_pack(k, p);
  keep_second_of_pack(p);
  hide_each(std::array<Entry, 1>{k}, p);
  hide_tuple(std::make_tuple(k, p));
  hide_captured(k, p);
  hide_lambda_parameter(p);
  hide_local_class(p);
  hide_in_device_arm_too(k, p);
  Job job = hide_in_object();
  hide_accessor(&job, p);
  hide_aggregate(k, p);
  hide_setter(k, p);
  keep_own_job(job.keep_size(), p);
  keep_other_field(job, p);
  hide_constructed(k, p);
  hide_via_functor(k, p);
  hide_via_constructor(k);
  Derived{}.hide_from_derived(k, p);
  hide_dependent_call<Base>(k, p);
  keep_on_cpu(callback, p);
  hide_on_gpu(k, p);
  keep_shadowed(callback, p);
  keep_handle(handle, args);
  hide_returned_again<int>();
  hide_out_parameter<int>(&k);
  *p = keep_field_of_object() + keep_comparison(k);
}

void use_declarations(int* p)
{
  using namespace shapes::declared;
  shapes::Entry k = shapes::touch<int>;
  *p = hide_after_attribute(k, p) + hide_after_macros(k, p) + hide_macro_head(k, p);
  hide_pointer_result(k, p);
  hide_trailing(k, p);
  hide_constrained(k, p);
  hide_overloaded(k, p);
  hide_generated_one(k, p);
  hide_generated_two(k, p);
  hide_forward(k, p);
  hide_unchecked(k);
  hide_unchecked(private_kernel);
  hide_in_arms(k, p);
  hide_specialized(k, p);
  hide_specialized(reinterpret_cast<const void*>(k), p);
  hide_recursive(k, p, 2);
  Exported exported;
  exported.hide_beside_virtual((const void*) k);
  exported.hide_in_exported_class(k, p);
  hide_friend(exported, k, p);
  Outer<int>::Inner::hide_nested(k, p);
  Outer<Private>::Inner::hide_nested(private_kernel, nullptr);
  in_unnamed_namespace(k, p);
  quiet::in_hidden_namespace(k, p);
  under_pragma(k, p);
  DeclaredHidden{}.go(k, p);
}
