from prover.cli.main import main

main(prog_name="mlir-prover")
