from psymeter.cli.main import main

main()
