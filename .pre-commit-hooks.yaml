# Both hooks are serial: a run reads the whole project, and batches may edit one header.
# A hook with no stages also runs at commit-msg, on a file with no extension that may quote code.
- id: cccl-fix
  name: cccl-fix
  description: Reports linkage faults in C++/CUDA code
  entry: cccl-fix
  args: [--]
  language: python
  require_serial: true
  stages: [pre-commit, pre-merge-commit, pre-push, manual]
  minimum_pre_commit_version: "3.2.0"
  files: &code (?i)(\.(c|cc|cpp|cxx|c\+\+|cu|hip|cuh|h|hh|hpp|hxx|h\+\+|inc|inl|ipp|tcc|tpp|txx|py)|(^|/)[^./]+)$

- id: cccl-fix-apply
  name: cccl-fix --apply
  description: Applies the safe fixes for linkage faults in C++/CUDA code
  entry: cccl-fix --apply
  args: [--]
  language: python
  require_serial: true
  stages: [pre-commit, pre-merge-commit, pre-push, manual]
  minimum_pre_commit_version: "3.2.0"
  files: *code
