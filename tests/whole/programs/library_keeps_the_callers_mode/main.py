"""The library's caller is out of sight, as when the library is installed. Recorded on 2.4.2, where the
caller had to be in static mode round each use: run as `main.py switch` for that."""

import runpy

runpy.run_path("application.py.txt")
