from tracetwin.cli import main

main()
