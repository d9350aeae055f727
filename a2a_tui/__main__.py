import sys

from a2a_tui.cli.main import main

sys.exit(main())
