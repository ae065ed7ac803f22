import sys

from cccl_fix.cli.main import main

if __name__ == "__main__":
    sys.exit(main())
