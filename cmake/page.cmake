# Builds web/ into the program.
