import sys

from cccl_fix.cli.main import run

if __name__ == "__main__":
    sys.exit(run())
