from pyimos.cli.main import main

main()
