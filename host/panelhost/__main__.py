from panelhost.cli.main import main

main(prog_name="panelhost")
