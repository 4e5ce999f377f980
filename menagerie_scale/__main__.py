from menagerie_scale.cli import main

main()
