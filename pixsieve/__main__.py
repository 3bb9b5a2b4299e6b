import pixsieve.working_folder  # noqa: F401

# isort: split
from pixsieve.cli import main

main()
