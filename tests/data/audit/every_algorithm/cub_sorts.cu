#include "common.cuh"

#include <cub/cub.cuh>

void radix_sorts(void* t, size_t& b, int* k, int* v, int* offsets, int n)
{
  using Sort = cub::DeviceRadixSort;
  Sort::SortKeys(t, b, k, k, n);
  Sort::SortKeysDescending(t, b, k, k, n);
  Sort::SortPairs(t, b, k, k, v, v, n);
  Sort::SortPairsDescending(t, b, k, k, v, v, n);

  using Segmented = cub::DeviceSegmentedRadixSort;
  Segmented::SortKeys(t, b, k, k, n, n, offsets, offsets);
  Segmented::SortKeysDescending(t, b, k, k, n, n, offsets, offsets);
  Segmented::SortPairs(t, b, k, k, v, v, n, n, offsets, offsets);
  Segmented::SortPairsDescending(t, b, k, k, v, v, n, n, offsets, offsets);
}

void segmented_sorts(void* t, size_t& b, int* k, int* v, int* offsets, int n)
{
  using Sort = cub::DeviceSegmentedSort;
  Sort::SortKeys(t, b, k, k, n, n, offsets, offsets);
  Sort::SortKeysDescending(t, b, k, k, n, n, offsets, offsets);
  Sort::SortPairs(t, b, k, k, v, v, n, n, offsets, offsets);
  Sort::SortPairsDescending(t, b, k, k, v, v, n, n, offsets, offsets);
  Sort::StableSortKeys(t, b, k, k, n, n, offsets, offsets);
  Sort::StableSortKeysDescending(t, b, k, k, n, n, offsets, offsets);
  Sort::StableSortPairs(t, b, k, k, v, v, n, n, offsets, offsets);
  Sort::StableSortPairsDescending(t, b, k, k, v, v, n, n, offsets, offsets);
}

void merge_sorts(void* t, size_t& b, int* k, int* v, int n)
{
  using Sort = cub::DeviceMergeSort;
  Sort::SortKeys(t, b, k, n, Less{});
  Sort::SortKeysCopy(t, b, k, k, n, Less{});
  Sort::SortPairs(t, b, k, v, n, Less{});
  Sort::SortPairsCopy(t, b, k, v, k, v, n, Less{});
  Sort::StableSortKeys(t, b, k, n, Less{});
  Sort::StableSortKeysCopy(t, b, k, k, n, Less{});
  Sort::StableSortPairs(t, b, k, v, n, Less{});
}
