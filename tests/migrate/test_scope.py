"""What `migrate` takes for the project's own code, and what it says of the rest."""

from tests import projects

KERNEL = "template <class T> __global__ void k(T) {}\n"
PROGRAM = "#include <cub/cub.cuh>\nint main() {}\n"


def test_a_fork_with_a_program_is_migrated(repo, command):
    projects.write(repo.root, {"cub/cub.cuh": KERNEL, "demo/main.cu": PROGRAM})
    repo.commit()
    done = command("migrate")
    assert done.status == 0
    assert done.out.split("\n\n")[1] == "Fixed 1 finding in 1 commit. None is left."


def test_both_streams_lead_with_it_if_most_is_passed_over(repo, command):
    projects.write(repo.root, {"vendor/cub/cub.cuh": KERNEL, "demo/main.cu": PROGRAM})
    repo.commit()
    done = command("migrate")
    lead = (
        "Most of what was named is passed over by some or all rules (2 of 2 files). "
        "To check a folder, name it as a PATH: vendor."
    )
    assert done.status == 0
    assert done.out.split("\n\n")[1] == lead
    assert f"{lead} Nothing was fixed." in " ".join(done.err.split())
