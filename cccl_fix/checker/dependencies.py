"""Counts the findings in the dependencies that a build compiles."""

from msgspec.structs import replace

from cccl_fix.checker.checker import Checker
from cccl_fix.findings import Dependency, Report
from cccl_fix.options import Options


def with_counted_dependencies(report: Report, options: Options) -> Report:
    """Each is checked as its own maintainers would check it, in the files that the build reads."""
    if not report.summary.dependencies:
        return report
    own = Options(use_cache=options.use_cache, cuda_headers=False)

    def counted(dependency: Dependency) -> Dependency:
        checker = Checker(dependency.folder, replace(own, confine_to=dependency.folder))
        found = checker.findings(dependency.files, rehearse=False).findings
        return replace(dependency, findings=len(found))

    found = tuple(each for each in map(counted, report.summary.dependencies) if each.findings)
    return replace(report, summary=replace(report.summary, dependencies=found))
