from sketchpgm.cli import main

main()
