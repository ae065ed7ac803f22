#include "common.cuh"

#include <cub/cub.cuh>

using Indexed = cub::KeyValuePair<int, int>;

void differences(void* t, size_t& b, int* p, int n)
{
  using Difference = cub::DeviceAdjacentDifference;
  Difference::SubtractLeft(t, b, p, n);
  Difference::SubtractLeftCopy(t, b, p, p, n);
  Difference::SubtractRight(t, b, p, n);
  Difference::SubtractRightCopy(t, b, p, p, n);
}

void copies(void* t, size_t& b, int** buffers, int* sizes, unsigned n)
{
  cub::DeviceCopy::Batched(t, b, buffers, buffers, sizes, n);
  cub::DeviceMemcpy::Batched(t, b, buffers, buffers, sizes, n);
}

void histograms(void* t, size_t& b, int* p, int** each, int n)
{
  using Histogram = cub::DeviceHistogram;
  Histogram::HistogramEven(t, b, p, p, n, 0, 100, n);
  Histogram::HistogramRange(t, b, p, p, n, p, n);
  Histogram::MultiHistogramEven<4, 3>(t, b, p, each, p, p, p, n);
  Histogram::MultiHistogramRange<4, 3>(t, b, p, each, p, each, n);
}

void selections(void* t, size_t& b, int* p, int n)
{
  cub::DevicePartition::Flagged(t, b, p, p, p, p, n);
  cub::DevicePartition::If(t, b, p, p, p, n, IsOdd{});
  cub::DevicePartition::If(t, b, p, p, p, p, p, n, IsOdd{}, IsOdd{});
  cub::DeviceSelect::Flagged(t, b, p, p, p, p, n);
  cub::DeviceSelect::If(t, b, p, p, p, n, IsOdd{});
  cub::DeviceSelect::Unique(t, b, p, p, p, n);
  cub::DeviceSelect::UniqueByKey(t, b, p, p, p, p, p, n);
  cub::DeviceRunLengthEncode::Encode(t, b, p, p, p, p, n);
  cub::DeviceRunLengthEncode::NonTrivialRuns(t, b, p, p, p, p, n);
}

void reductions(void* t, size_t& b, int* p, Indexed* best, int n)
{
  using Whole = cub::DeviceReduce;
  Whole::Reduce(t, b, p, p, n, cub::Sum{}, 0);
  Whole::Sum(t, b, p, p, n);
  Whole::Min(t, b, p, p, n);
  Whole::Max(t, b, p, p, n);
  Whole::ArgMin(t, b, p, best, n);
  Whole::ArgMax(t, b, p, best, n);
  Whole::ReduceByKey(t, b, p, p, p, p, p, cub::Sum{}, n);

  using Segmented = cub::DeviceSegmentedReduce;
  Segmented::Reduce(t, b, p, p, n, p, p, cub::Sum{}, 0);
  Segmented::Sum(t, b, p, p, n, p, p);
  Segmented::Min(t, b, p, p, n, p, p);
  Segmented::Max(t, b, p, p, n, p, p);
  Segmented::ArgMin(t, b, p, best, n, p, p);
  Segmented::ArgMax(t, b, p, best, n, p, p);
}

void scans(void* t, size_t& b, int* p, int n)
{
  using Scan = cub::DeviceScan;
  Scan::ExclusiveSum(t, b, p, p, n);
  Scan::ExclusiveScan(t, b, p, p, cub::Max{}, 0, n);
  Scan::InclusiveSum(t, b, p, p, n);
  Scan::InclusiveScan(t, b, p, p, cub::Max{}, n);
  Scan::ExclusiveSumByKey(t, b, p, p, p, n);
  Scan::ExclusiveScanByKey(t, b, p, p, p, cub::Max{}, 0, n);
  Scan::InclusiveSumByKey(t, b, p, p, p, n);
  Scan::InclusiveScanByKey(t, b, p, p, p, cub::Max{}, n);
}

void sparse_product(void* t, size_t& b, float* values, int* indices, int n)
{
  cub::DeviceSpmv::CsrMV(t, b, values, indices, indices, values, values, n, n, n);
}

void queue(cub::GridQueue<int> tiles, int n)
{
  cub::FillAndResetDrainKernel<<<1, 1>>>(tiles, n);
}
