#include "common.cuh"

#include <thrust/adjacent_difference.h>
#include <thrust/async/for_each.h>
#include <thrust/async/reduce.h>
#include <thrust/async/scan.h>
#include <thrust/async/sort.h>
#include <thrust/binary_search.h>
#include <thrust/copy.h>
#include <thrust/count.h>
#include <thrust/device_vector.h>
#include <thrust/equal.h>
#include <thrust/extrema.h>
#include <thrust/fill.h>
#include <thrust/find.h>
#include <thrust/for_each.h>
#include <thrust/gather.h>
#include <thrust/inner_product.h>
#include <thrust/merge.h>
#include <thrust/partition.h>
#include <thrust/reduce.h>
#include <thrust/remove.h>
#include <thrust/reverse.h>
#include <thrust/scan.h>
#include <thrust/scatter.h>
#include <thrust/sequence.h>
#include <thrust/set_operations.h>
#include <thrust/sort.h>
#include <thrust/transform.h>
#include <thrust/transform_reduce.h>
#include <thrust/unique.h>

using Pointer = thrust::device_ptr<int>;

void elementwise(Pointer a, Pointer z, int n)
{
  thrust::device_vector<int> filled(n, 1);
  thrust::fill(a, z, 1);
  thrust::sequence(a, z);
  thrust::for_each(a, z, IsOdd{});
  thrust::transform(a, z, a, thrust::negate<int>{});
  thrust::gather(a, z, a, a);
  thrust::scatter(a, z, a, a);
  thrust::reverse(a, z);
  thrust::adjacent_difference(a, z, a);
}

void reductions(Pointer a, Pointer z)
{
  thrust::reduce(a, z);
  thrust::reduce_by_key(a, z, a, a, a);
  thrust::transform_reduce(a, z, thrust::negate<int>{}, 0, thrust::plus<int>{});
  thrust::inner_product(a, z, a, 0);
  thrust::count(a, z, 1);
  thrust::equal(a, z, a);
  thrust::find(a, z, 1);
  thrust::minmax_element(a, z);
  thrust::inclusive_scan(a, z, a);
  thrust::exclusive_scan(a, z, a);
  thrust::inclusive_scan_by_key(a, z, a, a);
  thrust::exclusive_scan_by_key(a, z, a, a);
}

void selections(Pointer a, Pointer z)
{
  thrust::copy_if(a, z, a, IsOdd{});
  thrust::remove_if(a, z, IsOdd{});
  thrust::partition(a, z, IsOdd{});
  thrust::unique(a, z);
  thrust::unique_by_key(a, z, a);
}

void sorted_ranges(Pointer a, Pointer z)
{
  thrust::sort(a, z);
  thrust::stable_sort_by_key(a, z, a, Less{});
  thrust::lower_bound(a, z, a, z, a);
  thrust::merge(a, z, a, z, a);
  thrust::set_union(a, z, a, z, a);
  thrust::set_intersection(a, z, a, z, a);
}

void asynchronous(Pointer a, Pointer z)
{
  thrust::async::for_each(a, z, IsOdd{}).wait();
  thrust::async::reduce(a, z).wait();
  thrust::async::inclusive_scan(a, z, a).wait();
  thrust::async::sort(a, z).wait();
}
