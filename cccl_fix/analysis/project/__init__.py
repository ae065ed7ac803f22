"""What the files are to the project: its libraries, its programs and who compiles them."""
