"""Git repositories for the tests."""

import subprocess


def git_bytes(folder, *arguments, input=None):
    done = subprocess.run(["git", *arguments], cwd=folder, input=input, capture_output=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def git(folder, *arguments):
    return git_bytes(folder, *arguments).decode(errors="replace").strip()


def commit_everything(folder):
    """Makes the folder a repository with one commit."""
    Repository(folder).commit()
    return folder


def state(folder):
    """All that a migration has to leave as it was."""
    files = {name: (folder / name).read_bytes() for name in git(folder, "ls-files").split("\n")}
    return git(folder, "rev-parse", "HEAD"), git(folder, "status", "-sb", "-uno"), files


def subjects(folder, branch="cccl-fix/migrate"):
    return git(folder, "log", "--reverse", "--format=%s", f"HEAD..{branch}").splitlines()


class Repository:
    def __init__(self, root):
        self.root = root
        root.mkdir(exist_ok=True, parents=True)
        if not (root / ".git").exists():
            self.git("init", "-q", "-b", "main")
            self.git("config", "user.name", "Test")
            self.git("config", "user.email", "test@example.invalid")
            self.git("config", "commit.gpgSign", "false")

    def raw(self, *arguments, input=None):
        return git_bytes(self.root, *arguments, input=input)

    def git(self, *arguments):
        return git(self.root, *arguments)

    def write(self, files):
        """None deletes a file."""
        for name, content in files.items():
            path = self.root / name
            if content is None:
                path.unlink()
                continue
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content.encode() if isinstance(content, str) else content)

    def commit(self, files=()):
        self.write(dict(files))
        self.git("add", "-A")
        self.git("commit", "-q", "--allow-empty", "-m", "Change")
        return self.git("rev-parse", "HEAD")

    def contents(self):
        paths = (path.relative_to(self.root) for path in self.root.rglob("*") if path.is_file())
        return {str(p): (self.root / p).read_bytes() for p in paths if p.parts[0] != ".git"}

    def shallow_clone(self, root, depth):
        self.git("clone", "-q", f"--depth={depth}", self.root.as_uri(), str(root))
        return Repository(root)
