"""What libclang says of declarations."""
