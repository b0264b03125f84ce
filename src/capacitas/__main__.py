from capacitas.cli.main import main

main()
