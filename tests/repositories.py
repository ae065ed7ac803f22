"""Git repositories for the tests of `migrate`."""

from tests.toolchain import run


def git(repository, *arguments):
    return run("git", *arguments, cwd=repository).strip()


def commit_everything(folder):
    git(folder, "init", "--quiet", "--initial-branch=main")
    git(folder, "config", "user.name", "Test")
    git(folder, "config", "user.email", "test@example.invalid")
    git(folder, "config", "commit.gpgSign", "false")
    git(folder, "add", "--all")
    git(folder, "commit", "--quiet", "--message=Start")
    return folder


def state(repository):
    """All that a migration has to leave as it was."""
    files = {
        name: (repository / name).read_bytes() for name in git(repository, "ls-files").split("\n")
    }
    return git(repository, "rev-parse", "HEAD"), git(repository, "status", "-sb", "-uno"), files


def subjects(repository, branch="cccl-fix/migrate"):
    return git(repository, "log", "--reverse", "--format=%s", f"HEAD..{branch}").splitlines()
