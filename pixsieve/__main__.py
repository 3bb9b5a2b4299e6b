from pixsieve.cli import main

main()
