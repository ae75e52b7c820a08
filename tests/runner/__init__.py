"""Generated programs, and the means to run them both in the interpreter and with mlir-runner."""
