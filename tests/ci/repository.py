"""A git repository for a test."""

import subprocess


class Repository:
    def __init__(self, root):
        self.root = root
        root.mkdir(exist_ok=True)
        if not (root / ".git").exists():
            self.git("init", "-q", "-b", "main")

    def raw(self, *args, input=None):
        done = subprocess.run(["git", *args], cwd=self.root, input=input, capture_output=True)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def git(self, *args):
        return self.raw(*args).decode().strip()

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
