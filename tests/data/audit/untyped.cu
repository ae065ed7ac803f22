// No type in these functions' names hints at what they take. Those named `symbol_*` hand an
// argument to CUDA as a device symbol, `kernel_*` as a graph node's kernel, and `good_*` as neither.
#define KEPT __attribute__((noinline, used))

__constant__ float table[4];

template <class T>
KEPT void symbol_upload(T& symbol, const float* from) { cudaMemcpyToSymbol(symbol, from, sizeof(T)); }

template <class T>
KEPT void symbol_through_another(int, T& symbol) { symbol_upload(symbol, nullptr); }

KEPT void symbol_download(float* to, float& symbol) { cudaMemcpyFromSymbolAsync(to, symbol, 4); }
extern "C" KEPT void symbol_in_c(void** address, const void* symbol) { cudaGetSymbolAddress(address, symbol); }

KEPT void good_own_symbol(const float* from) { symbol_upload(table, from); }
KEPT void good_destination(float* to) { cudaMemcpyFromSymbol(to, table, 4); }

static cudaGraphNode_t node;
#if CUDART_VERSION >= 13000
#  define ADD(graph, count, parameters) cudaGraphAddNode(&node, graph, nullptr, nullptr, count, &parameters)
#else
#  define ADD(graph, count, parameters) cudaGraphAddNode(&node, graph, nullptr, count, &parameters)
#endif

KEPT void kernel_added(cudaGraph_t graph, void* kernel)
{
  cudaGraphNodeParams parameters = {cudaGraphNodeTypeKernel};
  parameters.kernel.func = kernel;
  ADD(graph, 0, parameters);
}

KEPT void kernel_replaced(cudaGraphExec_t graph, void* kernel)
{
  cudaGraphNodeParams parameters = {cudaGraphNodeTypeKernel};
  parameters.kernel.func = kernel;
  cudaGraphExecNodeSetParams(graph, node, &parameters);
}

KEPT void kernel_in_a_kernel_node(cudaGraph_t graph, void* kernel)
{
  cudaKernelNodeParams parameters = {kernel};
  cudaGraphAddKernelNode(&node, graph, nullptr, 0, &parameters);
}

KEPT void good_host_node(cudaGraph_t graph, void (*callback)(void*))
{
  cudaGraphNodeParams parameters = {cudaGraphNodeTypeHost};
  parameters.host.fn = callback;
  ADD(graph, 0, parameters);
}

static __global__ void own() {}
KEPT void good_own_kernel(cudaGraph_t graph, size_t count)
{
  cudaGraphNodeParams parameters = {cudaGraphNodeTypeKernel};
  parameters.kernel.func = (void*) own;
  ADD(graph, count, parameters);
}

KEPT void kernel_or_a_default(cudaGraph_t graph, void* kernel)
{
  cudaKernelNodeParams parameters = {kernel ? kernel : (void*) own};
  cudaGraphAddKernelNode(&node, graph, nullptr, 0, &parameters);
}

KEPT void kernel_of_many(cudaGraph_t graph, void** kernels, int index)
{
  cudaKernelNodeParams parameters = {kernels[index]};
  cudaGraphAddKernelNode(&node, graph, nullptr, 0, &parameters);
}

KEPT void kernel_or_a_callback(cudaGraph_t graph, void* kernel, void (*callback)(void*))
{
  cudaGraphNodeParams parameters = {};
  if (callback) {
    parameters.type    = cudaGraphNodeTypeHost;
    parameters.host.fn = callback;
  } else {
    parameters.kernel.func = kernel;
  }
  ADD(graph, 0, parameters);
}

void use() { symbol_through_another(0, table); }
