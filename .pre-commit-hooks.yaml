# Both hooks are serial: a run reads the whole project, and batches may edit one header.
- id: cccl-fix
  name: cccl-fix
  description: Reports linkage faults in C++/CUDA code
  entry: cccl-fix
  args: [--]
  language: python
  require_serial: true
  files: &code (?i)(\.(c|cc|cpp|cxx|c\+\+|cu|hip|cuh|h|hh|hpp|hxx|h\+\+|inc|inl|ipp|tcc|tpp|txx|py)|(^|/)[^./]+)$

- id: cccl-fix-apply
  name: cccl-fix --apply
  description: Applies the safe fixes for linkage faults in C++/CUDA code
  entry: cccl-fix --apply
  args: [--]
  language: python
  require_serial: true
  files: *code
