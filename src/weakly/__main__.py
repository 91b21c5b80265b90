from weakly.cli import main

main()
